# Following under load, through several times the buffers' size. The save's own system calls are
# traced too, and a probe appears on the way.
. /bin/words.sh
echo 1024 > buffer_size_kb
on; start_following $OUT
enable 'sched:*' 'raw_syscalls:*'
busy 3000 & load=$!
mark 1 10000
echo 'p:test/late do_sys_openat2' >> kprobe_events; enable test:late
mark 10001 20000; wait $load
kill -INT $saver
expect "Ctrl-C ends it well" saver_exits 0
expect "tracing stays on" tracing_is 1
expect "the late probe's format is saved" [ -s $OUT/events/test/late/format ]
marked 20000
off; echo > set_event; echo > kprobe_events
