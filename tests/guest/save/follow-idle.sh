# Following a machine where nothing runs but the save, whose traced reads must not feed on themselves.
. /bin/words.sh
enable 'raw_syscalls:*'
on; start_following $OUT --duration 6s
sleep 2; before=$(cat $OUT/per_cpu/*/trace_pipe_raw | wc -c)
expect "the duration ends it well" saver_exits 0
expect "real time is sampled on the way" [ $(grep -c '^[0-9]' $OUT/wall_clock) -ge 4 ]
grew=$(($(cat $OUT/per_cpu/*/trace_pipe_raw | wc -c) - before))
expect "the capture stays small (grew by $grew bytes)" [ $grew -lt 2000000 ]
