# Many switches on every CPU, from pipes and from sleeps of several lengths.
enable sched:sched_switch sched:sched_waking sched:sched_wakeup sched:sched_migrate_task
enable 'irq:*' 'timer:hrtimer_*' 'workqueue:*' power:cpu_idle
on
for round in 1 2 3 4 5 6; do
	for nap in 300 600 900 1200 1500 1800; do (for n in $(seq 40); do usleep $nap; done) & done
	busy 3000; wait
done
save
