#include "bundle.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>

#include "base/bounds.h"
#include "base/file.h"
#include "base/lines.h"
#include "exercise.h"

#define MARKER "\n@@ "

static size_t size_before_marker(struct view text)
{
	const char *marker = memmem(text.data, text.size, MARKER, strlen(MARKER));

	return marker ? (size_t)(marker - text.data) : text.size;
}

bool bundle_take(struct view *rest, struct part *part)
{
	struct view name;

	*rest = view_after(*rest, size_before_marker(*rest));
	if (!take_prefix(rest, MARKER) || !take_until(rest, '\n', &name))
		return false;
	/* Without dots, no name leads out of the folder. */
	name.size = MIN(name.size, sizeof(part->name) - 1);
	for (size_t i = 0; i < name.size; i++) {
		char c = name.data[i];

		part->name[i] = (char)(is_word(c) || c == '/' || c == '-' ? c : '_');
	}
	part->name[name.size] = '\0';
	part->content = (struct view){ rest->data, size_before_marker(*rest) };
	*rest = view_after(*rest, part->content.size);
	return true;
}

struct view bundle_find(struct view bundle, const char *name)
{
	struct part part;

	while (bundle_take(&bundle, &part)) {
		if (equal(part.name, name))
			return part.content;
	}
	return (struct view){ 0 };
}

/* A name that cannot be made, such as a folder's, is left out. */
static void write_part(const char *folder, const struct part *part)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", folder, part->name);
	for (char *slash = path + strlen(folder) + 1; (slash = strchr(slash, '/'));
	     *slash++ = '/') {
		*slash = '\0';
		mkdir(path, 0700);
	}
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);

	if (fd < 0)
		return;
	if (starts_with(part->name, "per_cpu/")) {
		uint64_t end = (uint64_t)lseek(fd, 0, SEEK_END);

		REQUIRE(ftruncate(fd, (off_t)align_up(end, MIN_PAGE_SIZE)) == 0);
	}
	REQUIRE(write_all(fd, part->content.data, part->content.size));
}

char *bundle_unpack(struct view bundle)
{
	char *folder = strdup(access("/dev/shm", W_OK) == 0 ? "/dev/shm/ftdecode-fuzz-XXXXXX"
	                                                    : "/tmp/ftdecode-fuzz-XXXXXX");
	struct part part;

	REQUIRE(folder && mkdtemp(folder));
	while (bundle_take(&bundle, &part)) {
		if (part.name[0] != '-' && !equal(part.name, "choices"))
			write_part(folder, &part);
	}
	return folder;
}

static int delete_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)place;
	return type == FTW_DP ? rmdir(path) : unlink(path);
}

void bundle_remove(char *folder)
{
	REQUIRE(nftw(folder, delete_entry, 8, FTW_DEPTH | FTW_PHYS) == 0);
	free(folder);
}
