# The disk fills while following. A second save must find every page that the first could not store.
. /bin/words.sh
mount -t ext4 $(disk ext4) /mnt
on; start_following /mnt/capture
mark 1 1000
dd if=/dev/zero of=/mnt/spare bs=1k count=200 2>/dev/null
dd if=/dev/zero of=/mnt/filler bs=1M 2>/dev/null; sync
dd if=/dev/zero of=/mnt/crumbs bs=1k 2>/dev/null; rm /mnt/spare; sync
mark 1001 15000
expect "the save fails" saver_exits 1
expect "and says why" said 'No space left'
expect "tracing stays on" tracing_is 1
cp -a /mnt/capture/. $OUT; umount /mnt

expect "a second save succeeds" save_exits 0 /out/rest
for cpu in per_cpu/cpu*; do cat /out/rest/$cpu/trace_pipe_raw >> $OUT/$cpu/trace_pipe_raw; done
rm -r /out/rest
marked 15000
