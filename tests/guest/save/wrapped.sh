# Small buffers that wrapped many times.
. /bin/words.sh
echo 64 > buffer_size_kb; enable 'sched:*' 'raw_syscalls:*'
on; busy 1500; off
overrun=$(awk '/^overrun/ { sum += $2 } END { print sum }' per_cpu/*/stats)
save_beside_text trace
expect "the losses are reported" said "lost $overrun records"
