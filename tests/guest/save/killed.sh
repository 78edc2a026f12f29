# SIGKILL while following.
. /bin/words.sh
on; start_following $OUT
mark 1 3000; sleep 3
kill -KILL $saver; wait $saver
expect "tracing stays on" tracing_is 1
marked 3000
