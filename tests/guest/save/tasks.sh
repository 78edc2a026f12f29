# A task that was blocked before the trace began, a stopped one, and the kernel's log.
. /bin/words.sh
mount -t ext4 $(disk ext4) /mnt; fsfreeze --freeze /mnt
touch /mnt/file & blocked=$!
sleep 100 & stopped=$!
sleep 1; kill -STOP $stopped; echo 'a line for the log' > /dev/kmsg; sleep 3
enable 'sched:*'; on; busy 10; off
sed 's/^[^ ]* /\t/' /proc/$blocked/stack > /stack
save_beside_text trace
expect "the blocked task has its stack" sh -c \
	"grep -A $(wc -l < /stack) '^task pid=$blocked .*state=D' $OUT/tasks | tail -n +2 | cmp - /stack"
now=$(sed -n 's/^now //p' $OUT/tasks)
since=$(sed -n "s/^task pid=$stopped .*state=T.* since=\([0-9]*\).*/\1/p" $OUT/tasks)
expect "the stopped task has been so for seconds" [ $((now - since)) -gt 3000000000 -a $since -gt 0 ]
expect "the log is saved" grep -q ';a line for the log$' $OUT/kmsg
expect "and is still there" sh -c "dmesg | grep -q 'a line for the log'"
fsfreeze --unfreeze /mnt; kill -KILL $stopped; wait; umount /mnt
