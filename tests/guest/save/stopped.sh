# A stopped buffer with many kinds of record, and the refusals that must not consume it.
. /bin/words.sh
echo 'p:test/open do_sys_openat2 name=+0($arg2):ustring' >> kprobe_events
enable 'sched:*' 'irq:*' 'timer:*' 'test:*'
on; busy 100; echo 'the last words' > trace_marker; off
held=$(entries)

mkdir /taken; touch /taken/file
expect "a folder in use is refused" save_exits 1 /taken
expect "a folder in tracefs is refused" save_exits 1 instances/capture
expect "and made no instance" [ ! -e instances/capture ]
mount -t tmpfs -o size=1m small /mnt
expect "a small disk is refused" save_exits 1 /mnt/capture
expect "and left empty" [ -z "$(ls /mnt)" ]
umount /mnt
expect "the refusals consumed nothing" [ $(entries) = $held ]

save_beside_text trace
expect "the buffers are empty" [ $(entries) = 0 ]
expect "tracing stays off" tracing_is 0
expect "the folder is private" [ $(stat -c %a $OUT) = 700 ]
expect "the tick rate is saved" grep -q '^CONFIG_HZ=[1-9]' $OUT/config
expect "the probe's definition is saved" grep -q test/open $OUT/dynamic_events
expect "BTF is saved" cmp /sys/kernel/btf/vmlinux $OUT/btf/vmlinux
echo > set_event; echo > kprobe_events
