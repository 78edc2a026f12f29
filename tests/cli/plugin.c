/* A plugin of libtraceevent for the events of built.py: a handler, and a print function. */
#include <event-parse.h>

/* It numbers the records, which shows whether it sees them all, and in order. */
static int print_sample(struct trace_seq *line, struct tep_record *record, struct tep_event *event,
                        void *count)
{
	trace_seq_printf(line, "number %d on CPU %d by %s at ", ++*(int *)count, record->cpu,
	                 tep_data_comm_from_pid(event->tep, tep_data_pid(event->tep, record)));
	tep_print_num_field(line, "level %d", event, "level", record, 1);
	return 0;
}

static unsigned long long name_state(struct trace_seq *line, unsigned long long *args)
{
	trace_seq_printf(line, "C%llu", args[0]);
	return 0;
}

int TEP_PLUGIN_LOADER(struct tep_handle *tep);

int TEP_PLUGIN_LOADER(struct tep_handle *tep)
{
	static int count;

	tep_register_event_handler(tep, -1, "demo", "sample", print_sample, &count);
	return tep_register_print_function(tep, name_state, TEP_FUNC_ARG_STRING, "vendor_state",
	                                   TEP_FUNC_ARG_INT, TEP_FUNC_ARG_VOID);
}
