#include "workload.h"

#define TIME_ENTRY_SIZE 8
#define LONG_HEADER_SIZE 8

static uint32_t random_size(uint32_t most)
{
	uint32_t usual = one_in(4) ? 160 : 64, limit = one_in(40) ? most : MIN(most, usual);

	return MIN_NOTE_SIZE + random_below(limit - MIN_NOTE_SIZE + 1) / 4 * 4;
}

/* Moves the clock on, with an entry that takes no more than TIME_ENTRY_SIZE. */
static void pass_time(struct workload *work, struct pages *pages)
{
	if (work->steps_back && one_in(30)) {
		uint64_t earlier = work->time - random_below(MIN(work->time, 1000));

		/* With top bits, the kernel would read that as a carry. */
		work->time = work->time >> 59 ? work->time : earlier;
		add_stamp(pages, work->time);
	} else if (one_in(30)) {
		work->time += random_below(work->max_delta);
		add_stamp(pages, work->time);
	} else if (work->max_delta == MAX_DELTA && one_in(30)) {
		uint64_t gap = MAX_DELTA + 1ULL + random_bits() % (1ULL << 36);

		work->time += gap;
		add_extend(pages, gap);
	}
}

static void write_note(struct workload *work, struct pages *pages, struct listing *written)
{
	uint32_t size = random_size(room_left(pages) - LONG_HEADER_SIZE);
	uint32_t delta = one_in(5) ? 0 : random_below(work->max_delta);
	uint32_t serial = 1 + random_below(30000);
	AUTO_FREE uint8_t *payload = malloc(size);

	make_note(pages->geometry, payload, serial, size);
	/* Machines that align to 8 bytes use the long form for every record. */
	(one_in(20) ? add_long_record : add_record)(pages, delta, payload, size);
	work->time += delta;
	add_item(written, (struct item){ FTD_RECORD_EVENT, work->cpu, work->time,
	                                 note_content(serial, size) });
}

static void write_discarded(struct workload *work, struct pages *pages)
{
	uint32_t delta = one_in(3) ? 0 : 2 + random_below(work->max_delta - 1);

	add_discarded(pages, delta, random_size(room_left(pages) - LONG_HEADER_SIZE));
	work->time += delta;
}

static void write_loss(struct pages *pages, struct item *loss)
{
	bool fits = room_left(pages) >= pages->geometry.long_size;

	*loss = (struct item){ FTD_RECORD_LOSS, loss[1].cpu, loss[1].time,
		               fits ? 1 + random_below(1000000) : FTD_LOST_UNCOUNTED };
	mark_loss(pages, loss->content, one_in(2));
}

static void write_page(struct workload *work, struct pages *pages, struct listing *written)
{
	const uint32_t least_room = TIME_ENTRY_SIZE + LONG_HEADER_SIZE + MIN_NOTE_SIZE;
	size_t first = written->count;
	bool lossy = one_in(8);

	start_page(pages, work->time);
	uint32_t unused = one_in(4) ? random_below(room_left(pages)) : 0;

	if (lossy)
		add_item(written, (struct item){ 0 });
	write_note(work, pages, written);
	while (room_left(pages) >= least_room + unused) {
		pass_time(work, pages);
		if (!work->plain && one_in(20))
			write_discarded(work, pages);
		else
			write_note(work, pages, written);
	}
	if (!work->plain && room_left(pages) && one_in(4))
		add_padding(pages);
	if (lossy)
		write_loss(pages, &written->items[first]);
}

void run_workload(struct workload workload, struct pages *pages, struct listing *written)
{
	for (unsigned i = 0; i < workload.pages; i++)
		write_page(&workload, pages, written);
}

struct kbuffer *new_kbuffer(struct geometry geometry)
{
	return kbuffer_alloc(geometry.long_size == 4 ? KBUFFER_LSIZE_4 : KBUFFER_LSIZE_8,
	                     geometry.big_endian ? KBUFFER_ENDIAN_BIG : KBUFFER_ENDIAN_LITTLE);
}
