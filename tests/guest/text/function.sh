# The function tracer, among events.
tracer function; enable sched:sched_switch 'irq:*'
on; busy 4; save
