# Following with small buffers and a save that stalls. Only markers are traced, so the count of
# lost records must be exactly that of the missing markers.
. /bin/words.sh
echo 32 > buffer_size_kb
on; start_following $OUT
busy 2000 & load=$!
mark 1 5000; kill -STOP $saver; mark 5001 10000; kill -CONT $saver; mark 10001 15000; wait $load
kill -TERM $saver
expect "SIGTERM ends it well" saver_exits 0
expect "losses are reported" said 'lost [1-9]'
marked 15000
