# A CPU that went offline with records in its buffer, and tracefs mounted in an unusual place.
. /bin/words.sh
enable 'sched:*'
on; busy 50; off
echo 0 > /sys/devices/system/cpu/cpu2/online
umount -l $ROOT
expect "a missing tracefs is refused" save_exits 1 $OUT
expect "with the way to mount it" said 'mount -t tracefs'
mkdir '/odd place'; mount -t tracefs nodev '/odd place'
save_beside_text trace
umount '/odd place'; mount -t tracefs nodev $ROOT
echo 1 > /sys/devices/system/cpu/cpu2/online
