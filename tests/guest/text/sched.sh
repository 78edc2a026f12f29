# The events that people trace most, with idle gaps, a signal and markers.
enable 'sched:*' 'irq:*' 'timer:*' 'workqueue:*' 'power:*' 'task:*' 'signal:*' 'ipi:*'
on
echo "B|$$|work" > trace_marker; busy 300; sleep 0.5
sh -c 'printf "two words" > /proc/self/comm; usleep 1000; kill $$' 2>/dev/null
echo "E|$$" > trace_marker
save
