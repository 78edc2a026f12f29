# A persistent buffer, saved by the next boot: as it is, and from the kernel's backups of it.
# Then the kernel is locked down, which cannot be undone.
# boot: memmap=16M$0x20000000 trace_instance=boot_map@0x20000000:16M
# boot: trace_instance=backup=boot_map trace_instance=recipe=boot_map
# reboots
. /bin/words.sh
names=$(cd instances; ls -d boot_map backup recipe 2>/dev/null)
if ! head -c 512 $(disk out) | grep -q ustar; then
	cd instances/boot_map
	enable 'sched:*' 'timer:*' kmem:kmalloc 'ext4:*' rcu:rcu_utilization
	# Only the first CPU writes, so a backup is empty before its last CPUs are read.
	for system in sched timer kmem ext4 rcu; do echo 'CPU == 0' > events/$system/filter; done
	on; taskset 1 sh -c "mount -t ext4 $(disk ext4) /mnt; umount /mnt; echo 'the last words' > trace_marker"; off
	cat trace > /out/last-boot.txt; hand_over out; reboot -f
fi
expect "a save of the top level succeeds" save_exits 0 /top
expect "and mentions the last boot" said "last boot.* boot_map"
expect "following is refused" save_exits 2 --instance boot_map --duration 1 /followed
for name in $names; do
	if [ $name = recipe ]; then
		expect "the recipe succeeds" sh /bin/recipe.sh /out/last-boot-$name $ROOT/instances/$name
	else
		expect "the save of $name succeeds" save_exits 0 --instance $name /out/last-boot-$name
	fi
done
mount -t securityfs none /sys/kernel/security; echo confidentiality > /sys/kernel/security/lockdown
expect "a locked-down kernel refuses" save_exits 1 /locked
expect "and that is named" said 'locked down'
hand_over later; poweroff -f
