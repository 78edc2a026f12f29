# Tracing is on: it is paused and resumed, also when a signal cuts the save short.
. /bin/words.sh
on; mark 1 500

ftdecode-save /interrupted 2> /said &
saver=$!
until tracing_is 0 || ! kill -0 $saver; do :; done
kill -TERM $saver
expect "a signal fails the save" saver_exits 1
expect "and tracing is resumed" tracing_is 1
expect "and no folder is left" [ ! -e /interrupted ]

echo "real time $(adjtimex | awk '/tv_sec/ { s = $2 } /tv_usec/ { print s, $2 }')" > trace_marker
expect "the save succeeds" save_exits 0 $OUT
expect "tracing is resumed" tracing_is 1
marked 500
