/* A plain folder that stands in for tracefs, for ftd_save. tests/guest/ tries real kernels. */
#pragma once

#include <sys/resource.h>
#include <sys/stat.h>

#include "test.h"

#define PAGE 4096L
#define TEXT_MAX 4096

/* Each test runs in a folder of its own, where "live" is the fake tracefs and "out" the capture. */
struct fixture {
	char folder[PATH_MAX];
	int previous_folder;
	struct rlimit descriptors, file_size;
	struct ftd_save_options options;
	struct ftd_save_summary summary;
	struct ftd_error error;
	unsigned calls; /* of the stop function */
};

#define SAVE_TEST(name) cmocka_unit_test_setup_teardown(name, set_up_tracefs, tear_down_tracefs)

extern const char fake_header_page[];

/* ---- Files ---- */

void read_text(const char *path, char text[TEXT_MAX]);
bool exists(const char *path);
struct stat status_of(const char *path);
void assert_holds(const char *path, const char *expected);
void assert_contains(const char *text, const char *part);
void assert_prefix(const char *copy, const char *original, off_t length);
void assert_same(const char *copy, const char *original);
void assert_pages_saved(const char *root, unsigned cpu);

/* ---- The fake tracefs ---- */

void add_pages(const char *path, unsigned count, size_t page_size);
void put_stats(const char *root, unsigned cpu, unsigned overrun, const char *now);
void add_cpu(const char *root, unsigned cpu, unsigned pages);
void add_instance(const char *root, const char *clock);
int set_up_tracefs(void **state);
int tear_down_tracefs(void **state);

/* ---- Saving ---- */

void lower_limit(unsigned resource, rlim_t value);
void assert_saves(struct fixture *f);
void assert_save_fails(struct fixture *f, enum ftd_code code, const char *message_part);
/* A stop function that never stops. */
bool expect_tracing_on(void *context);
uint64_t real_time(void);
