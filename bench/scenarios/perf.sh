# A perf.data of scheduler, interrupt and timer events.
# needs: perf
perf record -q -a -m 2048 --no-bpf-event --no-buildid-cache -e 'sched:*,irq:*,timer:hrtimer_*' -o $OUT/perf.data -- \
	sh -c 'for n in 1 2 3 4; do dd if=/dev/zero bs=512 count=9000 | dd bs=700 | md5sum & done; wait' > /dev/null 2>&1
cat /proc/kallsyms > $OUT/kallsyms
