/*
 * The peer of `api sum`: the same job through libtracecmd.
 *
 * usage: tracecmd TRACE.DAT EVENT FIELD
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>

#include <trace-cmd.h>

struct tally {
	const struct tep_event *event;
	struct tep_format_field *field;
	uint64_t records, sum;
};

static int add_record(struct tracecmd_input *input, struct tep_record *record, int cpu,
                      void *context)
{
	struct tally *tally = context;
	unsigned long long value;

	(void)cpu;
	tally->records++;
	if (tep_data_type(tracecmd_get_tep(input), record) == tally->event->id &&
	    tep_read_number_field(tally->field, record->data, &value) == 0)
		tally->sum += value;
	return 0;
}

int main(int argc, char **argv)
{
	if (argc != 4)
		errx(2, "usage: tracecmd TRACE.DAT EVENT FIELD");
	struct tracecmd_input *input = tracecmd_open(argv[1], TRACECMD_FL_LOAD_NO_PLUGINS);

	if (!input)
		errx(1, "cannot open %s", argv[1]);
	struct tep_event *event = tep_find_event_by_name(tracecmd_get_tep(input), NULL, argv[2]);
	struct tally tally = { .event = event,
		               .field = event ? tep_find_field(event, argv[3]) : NULL };

	if (!tally.field)
		errx(1, "the capture has no such field");
	if (tracecmd_iterate_events(input, NULL, 0, add_record, &tally) < 0)
		errx(1, "cannot read %s", argv[1]);
	printf("%" PRIu64 " %" PRIu64 "\n", tally.records, tally.sum);
	tracecmd_close(input);
	return 0;
}
