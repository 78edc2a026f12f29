# An instance on a clock of its own, beside a top-level buffer that must not be touched.
. /bin/words.sh
on; mark 1 10
mkdir instances/other; cd instances/other
off; echo counter > trace_clock; enable 'sched:*'
on; busy 50; off
save_beside_text trace --instance other
cd $ROOT; rmdir instances/other
expect "the top-level buffer keeps its records" [ $(entries) = $((10 * $(nproc))) ]
expect "and stays on" tracing_is 1
