/* The tasks and the log: from dumps of the kernel that tests/dump/ builds, and from a folder. */
#include "input/log/log.h"
#include "kernel/tasks.h"
#include "support/builder.h"

#define VIEW(view) (int)(view).size, (view).size ? (view).data : ""

static struct ftd_capture *open_miniature(const char *name)
{
	return open_capture(path_of("%s/fixtures/miniature/%s", build_folder(), name).text);
}

static void print_task(FILE *out, const struct listed_task *task)
{
	struct view stack = task->stack;
	struct stack_frame frame;

	fprintf(out, "%d %d %d '%s' %c%s%s cpu %d since %ju for %ju %.*s:%d", task->pid, task->tgid,
	        task->ppid, task->comm, task->state, task->is_on_cpu ? " on" : "",
	        task->is_kthread ? " kthread" : "", task->cpu, (uintmax_t)task->since,
	        (uintmax_t)task->elapsed, VIEW(task->lock), task->owner);
	while (take_frame(&stack, &frame))
		fprintf(out, " < %.*s", VIEW(frame.text));
	fputc('\n', out);
}

static void assert_lists(struct ftd_capture *capture, const char *expected)
{
	CLEANUP(task_list_free) struct task_list list;
	struct log_reader log;
	struct log_message message;
	struct ftd_error error;
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	assert_true(task_list_read(&list, capture->facts, &error));
	assert_true(log_open(&log, capture, &error));
	for (size_t i = 0; i < list.tasks.count; i++)
		print_task(out, task_list_find(&list, list.tasks.items[i].pid));
	while (log_next(&log, &message))
		fprintf(out, "#%ju at %ju %u.%u pid %d cpu %d '%.*s'\n",
		        (uintmax_t)message.sequence, (uintmax_t)message.time, message.facility,
		        message.level, message.pid, message.cpu, VIEW(message.text));
	fclose(out);
	assert_same_lines(text, expected);
	ftd_close(capture);
}

/* The scheduler's clock stands at 9500, and is 500 ahead of the trace's. */
TEST(each_unwinder_gives_the_stacks_and_locks_that_were_built)
{
	static const char *const dumps[] = { "orc", "frame-pointers", "arm64" };

	for (size_t i = 0; i < ARRAY_SIZE(dumps); i++)
		assert_lists(
			open_miniature(dumps[i]),
			"10 10 0 'holder' D cpu 0 since 3500 for 5500 :0 < wait_for_disk+0x10/0x40 [disk] < vfs_write+0x10/0x40 < entry+0x10/0x40\n"
			"11 10 0 'a b\\\n' D cpu 0 since 4500 for 4500 mutex:10 < fdget_pos+0x10/0x40 < entry+0x10/0x40\n"
			"12 12 10 'writer' D cpu 0 since 0 for 0 rwsem:11 < entry+0x10/0x40\n"
			"13 13 10 'locker' S cpu 0 since 0 for 0 flock:12 < locks_lock_inode_wait+0x10/0x40 < entry+0x10/0x40\n"
			"14 14 10 'realtime' D cpu 0 since 0 for 0 rt_mutex:13 < entry+0x10/0x40\n"
			"15 15 10 'kworker' I kthread cpu 0 since 0 for 0 :0 < kthread+0x10/0x40\n"
			"16 16 10 'preempted' R cpu 0 since 5500 for 3500 :0 < interrupt+0x10/0x40 < vfs_write+0x10/0x40 < entry+0x10/0x40\n"
			"20 20 10 'spin' R on cpu 1 since 6500 for 2500 :0 < __crash_kexec+0x10/0x40 < panic+0x10/0x40 < entry+0x10/0x40\n"
			"#7 at 6500 1.4 pid 13 cpu -1 'from\\x5cuser\\x0a'\n"
			"#8 at 7500 0.6 pid 0 cpu -1 ''\n"
			"#9 at 8500 0.0 pid -1 cpu 1 'Kernel panic - not syncing: test'\n");
}

/* The fixture keeps only the pages that decoding reads. */
TEST(a_dump_that_lacks_its_tasks_says_so_only_when_they_are_read)
{
	struct ftd_capture *capture =
		open_capture(path_of("%s/fixtures/dump/vmcore", build_folder()).text);
	CLEANUP(task_list_free) struct task_list list;
	struct ftd_error error;
	size_t before = 0;

	while (ftd_warning(capture, before))
		assert_null(strstr(ftd_warning(capture, before++), "lacks"));
	assert_true(task_list_read(&list, capture->facts, &error));
	assert_non_null(strstr(ftd_warning(capture, before), "the dump lacks some tasks"));
	ftd_close(capture);
}

static struct ftd_capture *open_with_sides(const char *clock)
{
	struct pages pages = { .geometry = X86_64 };
	struct path folder = new_capture(X86_64);

	start_page(&pages, 1000);
	add_note(&pages, 5, 1, MIN_NOTE_SIZE);
	save_cpu(folder.text, 0, &pages);
	free_pages(&pages);
	write_string(path_of("%s/trace_clock", folder.text).text, clock);
	write_string(path_of("%s/tasks", folder.text).text,
	             "clock boot 5\r\nclock local -2000\r\nnow 9000\r\n"
	             "task pid=7 state=T new=1 since=3000 comm=x pid=9\r\n\tf+0x1/0x2\r\n\r\n"
	             "task state=D comm=no pid\r\n\tlost+0x1/0x2\r\ntask pid=3 state=D");
	write_string(path_of("%s/kmsg", folder.text).text,
	             "clock local -2000\n6,1,1,-;early\n SUBSYSTEM=usb\nnoise\n30,2,5,c;a;b");
	return open_capture(folder.text);
}

TEST(a_folders_files_are_put_on_its_clock)
{
	assert_lists(open_with_sides("[local]"),
	             "3 0 0 '' D cpu -1 since 0 for 0 :0\n"
	             "7 0 0 'x pid=9' T cpu -1 since 1000 for 6000 :0 < f+0x1/0x2\n"
	             "#1 at 0 0.6 pid -1 cpu -1 'early'\n"
	             "#2 at 3000 3.6 pid -1 cpu -1 'a;b'\n");
}

TEST(on_a_clock_with_no_tie_only_how_long_is_known)
{
	assert_lists(open_with_sides("[counter]"),
	             "3 0 0 '' D cpu -1 since 0 for 0 :0\n"
	             "7 0 0 'x pid=9' T cpu -1 since 0 for 6000 :0 < f+0x1/0x2\n"
	             "#1 at 1000 0.6 pid -1 cpu -1 'early'\n"
	             "#2 at 5000 3.6 pid -1 cpu -1 'a;b'\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_unwinder_gives_the_stacks_and_locks_that_were_built),
		cmocka_unit_test(a_dump_that_lacks_its_tasks_says_so_only_when_they_are_read),
		cmocka_unit_test(a_folders_files_are_put_on_its_clock),
		cmocka_unit_test(on_a_clock_with_no_tie_only_how_long_is_known),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
