/* A version 6 trace.dat. Its header gives each CPU's size, so a first pass only measures. */
#include "output/export/sides.h"
#include "output/packer.h"

#define FRAME_SIZE ((size_t)2 << 20)

struct dat_writer {
	struct exporter export;
	struct draft header;
	uint64_t *starts; /* of each CPU's pages, by index, if they are written in place */
	struct text pending;
	struct packer packer;
};

static bool flush(struct dat_writer *dat, struct ftd_error *error)
{
	struct view bytes;
	bool ok = packer_pack(&dat->packer, &dat->pending, &bytes, error) &&
	          sink_write(&dat->export.job->sink, bytes, error);

	text_clear(&dat->pending);
	return ok;
}

static bool put_next(void *context, size_t index, uint64_t offset, struct view bytes,
                     struct ftd_error *error)
{
	struct dat_writer *dat = context;

	(void)index, (void)offset;
	for (size_t done = 0, part; done < bytes.size; done += part) {
		part = MIN(bytes.size - done, FRAME_SIZE - text_size(&dat->pending));
		text_put(&dat->pending, bytes.data + done, part);
		if (text_size(&dat->pending) == FRAME_SIZE && !flush(dat, error))
			return false;
	}
	return true;
}

static bool write_in_order(struct dat_writer *dat, struct view header)
{
	struct write_job *job = dat->export.job;

	if (!text_init(&dat->pending, FRAME_SIZE))
		return error_no_memory(&job->error);
	return packer_init(&dat->packer, &job->options, &job->error) &&
	       put_next(dat, 0, 0, header, &job->error) &&
	       export_pack(&dat->export, put_next, dat, true) && flush(dat, &job->error);
}

static bool put_in_place(void *context, size_t index, uint64_t offset, struct view bytes,
                         struct ftd_error *error)
{
	const struct dat_writer *dat = context;

	return sink_write_at(&dat->export.job->sink, dat->starts[index] + offset, bytes, error);
}

static bool write_in_place(struct dat_writer *dat, struct view header)
{
	struct write_job *job = dat->export.job;
	size_t count = cpu_count(job->capture);

	dat->starts = calloc(count + 1, sizeof(*dat->starts));
	if (!dat->starts)
		return error_no_memory(&job->error);
	dat->starts[0] = header.size;
	for (size_t i = 0; i < count; i++)
		dat->starts[i + 1] = dat->starts[i] + export_size(&dat->export, i);
	sink_reserve(&job->sink, dat->starts[count]);
	return sink_write_at(&job->sink, 0, header, &job->error) &&
	       export_pack(&dat->export, put_in_place, dat, false);
}

static bool write_parts(struct dat_writer *dat, struct write_job *job)
{
	/* All symbols and listed strings go in, so only types and a dump's strings must be found.
	 */
	bool notes_lookups = job->capture->facts->btf.path || job->capture->contents.read_string;

	if (!export_init(&dat->export, job, 2, notes_lookups) ||
	    !export_pack(&dat->export, NULL, NULL, false))
		return false;
	if (!draft_open(&dat->header) || !dat_write_header(&dat->export, &dat->header))
		return error_no_memory(&job->error);
	struct view header = { dat->header.bytes, dat->header.size };

	return sink_can_seek(&job->sink) && !job->options.compress ? write_in_place(dat, header)
	                                                           : write_in_order(dat, header);
}

bool write_dat(struct write_job *job)
{
	struct dat_writer dat = { 0 };
	bool ok = write_parts(&dat, job);

	export_free(&dat.export);
	draft_close(&dat.header);
	text_free(&dat.pending);
	packer_free(&dat.packer);
	free(dat.starts);
	return ok;
}
