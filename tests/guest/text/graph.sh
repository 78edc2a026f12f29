# The function graph, with switches, an event and a marker.
tracer function_graph; enable sched:sched_waking
on; echo 'in the graph' > trace_marker; busy 1; save
