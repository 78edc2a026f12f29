#include "test.h"

#include <ftw.h>
#include <sys/stat.h>

static struct path scratch_folder;
static uint64_t random_state;

struct path path_of(const char *format, ...)
{
	struct path path;
	va_list args;

	va_start(args, format);
	assert_in_range(vsnprintf(path.text, sizeof(path.text), format, args), 0, PATH_MAX - 1);
	va_end(args);
	return path;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	return remove(path);
}

void remove_tree(const char *path)
{
	nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void remove_scratch(void)
{
	remove_tree(scratch_folder.text);
}

struct path scratch(const char *name)
{
	if (!scratch_folder.text[0]) {
		const char *parent = getenv("TMPDIR");

		/* The tests write tens of thousands of small files, which memory takes best. */
		if (!parent)
			parent = access("/dev/shm", W_OK) == 0 ? "/dev/shm" : "/tmp";
		scratch_folder = path_of("%s/ftdecode-test-XXXXXX", parent);
		assert_non_null(mkdtemp(scratch_folder.text));
		assert_int_equal(atexit(remove_scratch), 0);
	}
	return path_of("%s/%s", scratch_folder.text, name);
}

void write_file(const char *path, const void *bytes, size_t size)
{
	FILE *file = fopen(path, "w");

	for (const char *slash = path; !file && (slash = strchr(slash + 1, '/'));) {
		if (mkdir(path_of("%.*s", (int)(slash - path), path).text, 0777) == 0)
			file = fopen(path, "w");
	}
	if (!file)
		FAIL("cannot write %s", path);
	assert_int_equal(size ? fwrite(bytes, 1, size, file) : 0, size);
	assert_int_equal(fclose(file), 0);
}

void write_string(const char *path, const char *text)
{
	write_file(path, text, strlen(text));
}

char *read_file(const char *path, size_t *size)
{
	FILE *file = fopen(path, "r");
	struct stat status;

	if (!file || fstat(fileno(file), &status) != 0)
		FAIL("cannot read %s", path);
	char *bytes = calloc(1, (size_t)status.st_size + 1);

	assert_int_equal(fread(bytes, 1, (size_t)status.st_size, file), status.st_size);
	fclose(file);
	if (size)
		*size = (size_t)status.st_size;
	return bytes;
}

const char *build_folder(void)
{
	const char *build = getenv("BUILD");

	return build ? build : "build";
}

glob_t find_fixtures(void)
{
	struct path pattern = path_of("{.,%s}/fixtures/*/expected.txt", build_folder());
	glob_t found;

	assert_int_equal(glob(pattern.text, GLOB_BRACE, NULL, &found), 0);
	return found;
}

struct ftd_capture *open_capture(const char *path)
{
	struct ftd_error error;
	struct ftd_capture *capture = ftd_open(path, NULL, &error);

	if (!capture)
		FAIL("%s", error.message);
	return capture;
}

char *write_capture(const struct ftd_capture *capture, struct ftd_write_options options,
                    struct ftd_summary *summary)
{
	struct path output = scratch("output");
	struct ftd_error error;

	options.size = sizeof(options);
	options.path = output.text;
	if (summary)
		summary->size = sizeof(*summary);
	if (!ftd_write(capture, NULL, &options, summary, &error))
		FAIL("%s", error.message);
	return read_file(output.text, NULL);
}

void assert_same_lines(const char *actual, const char *expected)
{
	for (unsigned line = 1; *actual || *expected; line++) {
		int ours = (int)strcspn(actual, "\n"), theirs = (int)strcspn(expected, "\n");

		if (ours != theirs || memcmp(actual, expected, (size_t)ours + 1) != 0)
			FAIL("line %u\n  actual: %.*s\nexpected: %.*s", line, ours, actual, theirs,
			     expected);
		ours += actual[ours] == '\n';
		actual += ours;
		expected += ours;
	}
}

void random_seed(uint64_t seed)
{
	random_state = seed;
}

/* SplitMix64. */
uint64_t random_bits(void)
{
	uint64_t bits = random_state += 0x9e3779b97f4a7c15;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	return bits ^ bits >> 31;
}

uint32_t random_below(uint64_t limit)
{
	return (uint32_t)(random_bits() % limit);
}

void random_fill(void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((uint8_t *)bytes)[i] = (uint8_t)random_bits();
}
