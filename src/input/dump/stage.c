#include "input/dump/stage.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "base/file.h"

#define MAX_FILLED (4U << 20)

static bool stage_failed(const struct stage *stage, struct ftd_error *error)
{
	return errno == ENOMEM || errno == ENOSPC
	               ? error_no_memory(error)
	               : error_errno(
				 error, FTD_ERR_INPUT,
				 "%s: cannot read the flattened form, which 'makedumpfile -R' undoes",
				 stage->file->raw->path);
}

bool stage_open(struct stage *stage, const struct dump_file *file, struct ftd_error *error)
{
	/* The library reads and remembers whole pages of this machine, so none may be half put. */
	*stage = (struct stage){ .file = file, .block_size = (size_t)sysconf(_SC_PAGESIZE) };
	stage->fd = memfd_create("dump", MFD_CLOEXEC);
	if (stage->fd < 0 || ftruncate(stage->fd, (off_t)file->size) != 0)
		return stage_failed(stage, error);
	stage->block = malloc(stage->block_size);
	return stage->block || error_no_memory(error);
}

void stage_close(struct stage *stage)
{
	close_descriptor(&stage->fd);
	free(stage->block);
}

bool stage_put(struct stage *stage, struct extent extent, struct ftd_error *error)
{
	uint64_t end = extent.size ? extent.offset + extent.size : 0;
	struct extent block = { extent.offset - extent.offset % stage->block_size,
		                stage->block_size };

	for (; block.offset < end; block.offset += block.size) {
		if (dump_file_read(stage->file, block, stage->block, error) == FAILED)
			return false;
		if (all_zero(stage->block, stage->block_size))
			continue;
		if (lseek(stage->fd, (off_t)block.offset, SEEK_SET) < 0 ||
		    !write_all(stage->fd, stage->block, stage->block_size))
			return stage_failed(stage, error);
		stage->filled += block.size;
	}
	return true;
}

bool stage_tidy(struct stage *stage, struct ftd_error *error)
{
	if (stage->filled < MAX_FILLED)
		return true;
	stage->filled = 0;
	return fallocate(stage->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
	                 (off_t)stage->file->size) == 0 ||
	       stage_failed(stage, error);
}
