# Words for the scenarios of ftdecode-save, beside those of init.

# expect WHAT COMMAND...: notes for the host whether the command succeeds.
expect() {
	what=$1; shift
	if "$@"; then verdict=ok; else verdict=FAILED; fi
	echo "$verdict ${OUT##*/}: $what" >> /out/verdicts
}

# save_exits STATUS ARGUMENT...: runs a save, whose messages go to /said.
save_exits() {
	status=$1; shift
	ftdecode-save "$@" 2> /said
	set -- $?
	cat /said
	[ $1 = $status ]
}

said() { grep -q "$1" /said; }
tracing_is() { [ $(cat tracing_on) = $1 ]; }
entries() { awk '/^entries/ { sum += $2 } END { print sum }' per_cpu/*/stats; }

# save_beside_text TEXT_FILE ARGUMENT...: saves into $OUT, and adds the kernel's text of it.
save_beside_text() {
	cat $1 > /kernel.txt; shift
	expect "the save succeeds" save_exits 0 "$@" $OUT
	expect "it has no warning" [ $(wc -l < /said) = 1 ]
	mv /kernel.txt $OUT
}

# start_following DIR ARGUMENT...: returns once the save is draining, and sets $saver.
start_following() {
	ftdecode-save --follow "$@" 2> /said &
	saver=$!
	until ls -l /proc/$saver/fd | grep -q "$PWD/per_cpu/cpu1/trace_pipe_raw" || ! kill -0 $saver; do
		sleep 0.5
	done 2>/dev/null
}

saver_exits() { wait $saver; set -- $1 $?; cat /said; [ $1 = $2 ]; }

# mark FIRST LAST: each CPU writes "mark CPU NUMBER" for those numbers.
mark() {
	writers=
	for cpu in $(seq 0 $(($(nproc) - 1))); do
		taskset -c $cpu sh -c "n=$1; while [ \$n -le $2 ]; do echo mark $cpu \$n; n=\$((n + 1)); done" \
			> trace_marker &
		writers="$writers $!"
	done
	wait $writers
}

# marked LAST: tells the host that each CPU wrote the markers from 1 to LAST.
marked() { echo $1 > $OUT/marked; cp /said $OUT/said; }
