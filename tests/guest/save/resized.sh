# The sub-buffers grow while a save follows, which must not mix two page sizes in one file.
. /bin/words.sh
[ -e buffer_subbuf_size_kb ] || exit
before=$(cat buffer_subbuf_size_kb)
on; start_following $OUT --duration 30s
mark 1 1000; sleep 2
echo 32 > buffer_subbuf_size_kb; mark 1001 1001
expect "the save fails" saver_exits 1
expect "and says why" said 'buffer_subbuf_size_kb changed'
marked 1000
echo $before > buffer_subbuf_size_kb
