# System calls, by name and raw.
enable 'syscalls:*' 'raw_syscalls:*' sched:sched_switch
on; busy 200; ls -lR /bin /missing > /dev/null 2>&1; save
