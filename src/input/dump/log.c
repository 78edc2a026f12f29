/* printk's ring, as Linux has had it since 5.10: the log, and in it how the machine ended. */
#include "input/dump/steps.h"
#include "kernel/facts.h"

#define MESSAGE_SIZE 2048 /* twice what the kernel allows */
#define LOG_CONT 8
#define CALLER_IS_CPU (1U << 31)
#define NO_TEXT 3 /* in the place of an empty line */
#define MAX_MESSAGES (1U << 20)
#define PANIC_PREFIX "Kernel panic - not syncing: "
#define OOPS_WINDOW (10 * NS_PER_SECOND)

struct printk_ring {
	struct object object;
	uint64_t first, count; /* of its descriptors, by their IDs */
	uint64_t mask;         /* from an ID to an index */
};

struct printk_message {
	struct object info;
	uint64_t time;
	size_t size;
	char text[MESSAGE_SIZE];
};

enum descriptor_state {
	RESERVED,
	COMMITTED,
	FINALIZED,
	REUSABLE
};

static struct printk_ring find_ring(struct walk *walk)
{
	struct object ring = object_behind(walk, "printk_ringbuffer", "prb");
	uint64_t mask = (1ULL << (object_number(ring, "desc_ring.count_bits") & 31)) - 1;
	uint64_t head = object_number(ring, "desc_ring.head_id");
	uint64_t count =
		MIN(((head - object_number(ring, "desc_ring.tail_id")) & mask) + 1, MAX_MESSAGES);

	return (struct printk_ring){ ring, head + 1 - count, ring.type ? count : 0, mask };
}

/* False if that descriptor holds no whole message. A text starts with an ID, and never wraps. */
static bool read_message(const struct printk_ring *ring, uint64_t number,
                         struct printk_message *message)
{
	struct walk *walk = ring->object.walk;
	uint64_t index = (ring->first + number) & ring->mask, misses = walk->misses;
	struct object descriptor = object_element(ring->object, "desc_ring.descs", index);
	uint64_t state =
		object_number(descriptor, "state_var") >> (8 * walk->memory->long_size - 2);
	uint64_t bits = object_number(ring->object, "text_data_ring.size_bits") & 31;
	uint64_t begin = object_number(descriptor, "text_blk_lpos.begin");
	uint64_t next = object_number(descriptor, "text_blk_lpos.next");
	uint64_t offset = begin >> bits == (next - 1) >> bits ? begin & ((1ULL << bits) - 1) : 0;

	if ((state != COMMITTED && state != FINALIZED) || (begin % 2 && begin != NO_TEXT))
		return false;
	message->info = object_element(ring->object, "desc_ring.infos", index);
	message->time = object_number(message->info, "ts_nsec");
	uint64_t text = object_number(ring->object, "text_data_ring.data") + offset;
	uint64_t size = begin == NO_TEXT ? 0 : object_number(message->info, "text_len");

	message->size = (size_t)MIN(size, MESSAGE_SIZE - 1);
	walk_read(walk, text + walk->memory->long_size, message->text, message->size);
	message->text[message->size] = '\0';
	return walk->misses == misses;
}

void log_write(struct walk *walk)
{
	struct printk_ring ring = find_ring(walk);
	uint64_t misses = walk->misses;
	struct printk_message message;

	for (uint64_t i = 0; i < ring.count && walk_ok(walk); i++) {
		if (!read_message(&ring, i, &message))
			continue;
		struct object info = message.info;
		uint64_t caller = object_number(info, "caller_id");

		walk_print(walk, "%ju,%ju,%ju,%c,caller=%c%ju;",
		           object_number(info, "facility") << 3 | object_number(info, "level"),
		           object_number(info, "seq"), message.time / 1000,
		           object_number(info, "flags") & LOG_CONT ? 'c' : '-',
		           caller & CALLER_IS_CPU ? 'C' : 'T', caller % CALLER_IS_CPU);
		walk_put_escaped(walk, (struct view){ message.text, message.size });
		walk_put(walk, view_of("\n"));
	}
	if (walk->misses != misses)
		walk_warn_of_lack(walk, "some of the kernel's log");
}

/* An oops starts the capture kernel before panic() has said anything. These open its report. */
static bool tells_of_oops(const char *text)
{
	static const char *const openings[] = {
		"BUG: kernel NULL pointer", "BUG: unable to handle",    "kernel BUG at",
		"Unable to handle kernel",  "general protection fault",
	};

	for (size_t i = 0; i < ARRAY_SIZE(openings); i++) {
		if (starts_with(text, openings[i]))
			return true;
	}
	return false;
}

/* From the newest back: the panic's own line; else the line that best names the last oops. */
static bool find_cause(struct walk *walk, struct printk_message *cause)
{
	struct printk_ring ring = find_ring(walk);
	uint64_t misses = walk->misses;
	struct printk_message message;
	bool found = false;

	for (uint64_t i = ring.count; i-- && walk->misses == misses;) {
		/* A facility means that user space wrote it. */
		if (!read_message(&ring, i, &message) || object_number(message.info, "facility"))
			continue;
		if (found && message.time + OOPS_WINDOW < cause->time)
			break;
		bool is_best = (!found && starts_with(message.text, PANIC_PREFIX)) ||
		               tells_of_oops(message.text);

		if (is_best || (!found && (starts_with(message.text, "Oops") ||
		                           starts_with(message.text, "Internal error")))) {
			*cause = message;
			found = true;
		}
		if (is_best)
			break;
	}
	return found;
}

void log_describe_panic(struct walk *walk)
{
	struct ftd_crash *crash = contents_new(walk->contents, sizeof(*crash), NULL, &walk->error);
	uint64_t misses = walk->misses, cpu = walk_uint(walk, walk_symbol(walk, "panic_cpu"), 4);
	struct printk_message cause = { 0 };

	if (!crash)
		return;
	crash->cpu = walk->misses == misses && cpu <= INT32_MAX ? (int32_t)cpu : -1;
	crash->real_time = walk->real_now;
	if (!crash->real_time)
		crash->real_time =
			number_after(walk->memory->vmcoreinfo, "CRASHTIME=") * NS_PER_SECOND;
	/* A machine may tick on after its panic, until a hypervisor dumps it. */
	if (crash->cpu >= 0 && find_cause(walk, &cause) && walk->scheduler_now)
		crash->real_time += cause.time - walk->scheduler_now;
	struct view text = { cause.text, strcspn(cause.text, "\n") };

	take_prefix(&text, PANIC_PREFIX);
	crash->message = contents_keep(walk->contents, text).data;
	walk->contents->crash = crash;
}
