# The snapshot buffer, while the main buffer holds other records.
. /bin/words.sh
expect "an empty snapshot is refused" save_exits 1 --snapshot $OUT
expect "with the way to take one" said 'echo 1 >'
echo 2048 > buffer_size_kb; enable 'sched:*'
on; busy 100; echo 1 > snapshot; off
echo > trace; echo 0 > events/enable; on; mark 1 10; off
save_beside_text snapshot --snapshot
expect "the main buffer keeps its records" [ $(entries) = $((10 * $(nproc))) ]
echo 0 > snapshot
