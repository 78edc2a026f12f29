# The manual's busybox recipe, which `check` cuts out of docs/saving.md.
. /bin/words.sh
enable 'sched:*' 'irq:*'
on; busy 100; echo 'the last words' > trace_marker; off
cat trace > /kernel.txt
rmdir $OUT
expect "the recipe succeeds" sh /bin/recipe.sh $OUT
expect "the buffers are empty" [ $(entries) = 0 ]
mv /kernel.txt $OUT
