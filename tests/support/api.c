#include "api.h"

struct ftd_capture *open_workload(unsigned page_count)
{
	struct path folder = new_capture(X86_64);
	struct workload work = { .time = 5000000000, .pages = page_count, .max_delta = 1000 };

	random_seed(1);
	for (; work.cpu < 4; work.cpu++) {
		CLEANUP(free_pages) struct pages pages = { .geometry = X86_64 };
		AUTO_LISTING written = { 0 };

		run_workload(work, &pages, &written);
		save_cpu(folder.text, work.cpu, &pages);
	}
	return open_capture(folder.text);
}

struct ftd_capture *open_sample(void)
{
	/* clang-format off */
	static const char fields[] =
		FIELD("short small", 8, 2, 1)
		FIELD("char comm[2]", 10, 2, 0)
		FIELD("s16 pair[2]", 12, 4, 1)
		FIELD("const char * label", 16, 4, 0)
		FIELD("__data_loc char[] path", 20, 4, 0);
	static const uint8_t record[] = {
		0, 9, 0, 0, 0, 0, 0, 77,
		0xff, 0xfe,
		'a', 'b',
		0, 5, 0xff, 0xff,
		0xc0, 0, 0, 0,
		0, 4, 0, 24, '/', 'x', 0x1b, 0,
	};
	/* clang-format on */
	CLEANUP(free_pages) struct pages pages = { .geometry = POWERPC };
	struct path folder = new_capture(POWERPC);

	save_format(folder.text, "test/sample", 9, fields, "\"%s\", __get_str(path)");
	save_format(folder.text, "test/broken", 10, fields, "\"%d\", REC->small +");
	write_string(path_of("%s/printk_formats", folder.text).text, "0xc0000000 : \"idle\"\n");
	write_string(path_of("%s/saved_cmdlines", folder.text).text, "77 bash\n");
	start_page(&pages, 1500000000);
	add_record(&pages, 123, record, sizeof(record));
	save_cpu(folder.text, 3, &pages);
	return open_capture(folder.text);
}
