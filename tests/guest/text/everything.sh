# Nearly every event, under work on files, the network and processes.
echo 65536 > buffer_size_kb; echo 1 > events/enable
for system in syscalls msr rcu; do echo 0 > events/$system/enable; done 2>/dev/null
seq 20000 > /www/index.html; httpd -p 8080 -h /www; mount -t ext4 $(disk ext4) /mnt
on
for round in 1 2 3 4 5 6; do
	for file in a b c d; do wget -qO /mnt/$file http://127.0.0.1:8080/; done
	sync; busy 100; rm /mnt/?
done
save
umount /mnt; killall httpd
