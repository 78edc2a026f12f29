/* How the machine ended: the time, and from printk's ring the panic's message. */
#include "base/lines.h"
#include "input/dump/steps.h"
#include "kernel/facts.h"

#define MESSAGE_SIZE 512
#define MAX_MESSAGES (1U << 20)
#define PANIC_PREFIX "Kernel panic - not syncing: "
#define OOPS_WINDOW (10 * NS_PER_SECOND)

struct printk_message {
	uint64_t time;
	char text[MESSAGE_SIZE];
};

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

/* get_data() in printk_ringbuffer.c. A block starts with an ID, and one that would wrap moves to 0.
 */
static bool read_message(struct object log, uint64_t index, struct printk_message *message)
{
	struct walk *walk = log.walk;
	struct object info = object_element(log, "desc_ring.infos", index);
	struct object place =
		object_member(object_element(log, "desc_ring.descs", index), "text_blk_lpos");
	uint64_t bits = object_number(log, "text_data_ring.size_bits") & 31;
	uint64_t begin = object_number(place, "begin"), next = object_number(place, "next");
	uint64_t offset = begin >> bits == (next - 1) >> bits ? begin & ((1ULL << bits) - 1) : 0;
	size_t size = (size_t)MIN(object_number(info, "text_len"), MESSAGE_SIZE - 1);

	/* An odd place stands for no text. A facility means that user space wrote it. */
	if (begin % 2 || object_number(info, "facility"))
		return false;
	message->time = object_number(info, "ts_nsec");
	walk_string(walk,
	            object_number(log, "text_data_ring.data") + offset + walk->memory->long_size,
	            message->text, size + 1);
	message->text[strcspn(message->text, "\n")] = '\0';
	return true;
}

/* From the newest back: the panic's own line; else the line that best names the last oops. */
static bool find_cause(struct walk *walk, struct printk_message *cause)
{
	struct object log = object_behind(walk, "printk_ringbuffer", "prb");
	uint64_t mask = (1ULL << (object_number(log, "desc_ring.count_bits") & 31)) - 1;
	uint64_t head = object_number(log, "desc_ring.head_id");
	uint64_t count = ((head - object_number(log, "desc_ring.tail_id")) & mask) + 1;
	uint64_t misses = walk->misses;
	struct printk_message message;
	bool found = false;

	for (uint64_t i = 0; i < MIN(count, MAX_MESSAGES) && walk->misses == misses; i++) {
		if (!read_message(log, (head - i) & mask, &message))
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

void panic_describe(struct walk *walk)
{
	struct arena *arena = &walk->contents->arena;
	struct ftd_crash *crash = walk_alloc(walk, sizeof(*crash));
	uint64_t misses = walk->misses, cpu = walk_uint(walk, walk_symbol(walk, "panic_cpu"), 4);
	uint64_t now = walk->now[CLOCK_KIND_SCHEDULER];
	struct printk_message cause = { 0 };

	if (!crash)
		return;
	crash->cpu = walk->misses == misses && cpu <= INT32_MAX ? (int32_t)cpu : -1;
	crash->real_time = walk->now[CLOCK_KIND_REAL];
	if (!crash->real_time)
		crash->real_time =
			number_after(walk->memory->vmcoreinfo, "CRASHTIME=") * NS_PER_SECOND;
	/* A machine may tick on after its panic, until a hypervisor dumps it. */
	if (crash->cpu >= 0 && find_cause(walk, &cause) && now)
		crash->real_time += cause.time - now;
	struct view text = view_of(cause.text);

	take_prefix(&text, PANIC_PREFIX);
	crash->message = arena_copy(arena, text);
	if (crash->message)
		walk->contents->crash = crash;
	else
		walk_no_memory(walk);
}
