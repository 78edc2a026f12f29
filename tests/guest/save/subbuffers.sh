# Sub-buffers of 32 KiB (Linux 6.8 on), with a record longer than half a page.
. /bin/words.sh
[ -e buffer_subbuf_size_kb ] || exit
before=$(cat buffer_subbuf_size_kb); echo 32 > buffer_subbuf_size_kb
enable 'sched:*' 'raw_syscalls:*'
on; busy 200; seq -s, 900 > /line; dd if=/line of=trace_marker bs=8k 2>/dev/null; busy 50; off
save_beside_text trace
echo $before > buffer_subbuf_size_kb
