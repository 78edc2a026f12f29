/* The lines above the text that name its columns. */
#include "text/columns.h"

#define MAX_FLAGS 7

static const char bars[] = "|||||||", dashes[] = "-------";

static int list_flags(const struct columns *columns, const char **names)
{
	int count = 0;

	names[count++] = columns->has_bh_off ? "irqs-off/BH-disabled" : "irqs-off";
	names[count++] = "need-resched";
	if (columns->is_realtime)
		names[count++] = "need-resched-lazy";
	names[count++] = "hardirq/softirq";
	names[count++] = "preempt-depth";
	if (columns->is_realtime)
		names[count++] = "preempt-lazy-depth";
	if (columns->is_realtime || columns->has_migrate_disable)
		names[count++] = "migrate-disable";
	return count;
}

/* trace_osnoise.c has fixed legends. These go on from the name of the last flag. */
#define FLAGS_LINE "\n#                              "
#define NAMES_LINE "\n#           TASK-PID      CPU# "
#define MARKS_LINE "\n#              | |         |   "
#define OSNOISE_TITLES(bars)                                                                                \
	"SINGLE      Interference counters:" FLAGS_LINE bars                                                \
	"               RUNTIME      NOISE  %% OF CPU  NOISE    +-----------------------------+" NAMES_LINE \
		bars                                                                                        \
	"   TIMESTAMP    IN US       IN US  AVAILABLE  IN US     HW    NMI    IRQ   SIRQ THREAD" MARKS_LINE \
		bars                                                                                        \
	"      |           |             |    |            |      |      |      |      |      |"

/* clang-format off */
static const struct {
	const char *tracer, *usual, *realtime;
} fixed_legends[] = {
	{ "osnoise",
	  "                         MAX"
	  FLAGS_LINE "|||| /     delay                                   " OSNOISE_TITLES("|||||"),
	  FLAGS_LINE "|||||| /                                               MAX"
	  FLAGS_LINE "||||| /                                             " OSNOISE_TITLES("|||||||") },
	{ "timerlat",
	  FLAGS_LINE "|||| /     delay"
	  FLAGS_LINE "|||||            ACTIVATION"
	  NAMES_LINE "|||||   TIMESTAMP   ID            CONTEXT                 LATENCY"
	  MARKS_LINE "|||||      |         |                  |                       |",
	  FLAGS_LINE "|||||| /"
	  FLAGS_LINE "|||||||             ACTIVATION"
	  NAMES_LINE "|||||||   TIMESTAMP    ID            CONTEXT                LATENCY"
	  MARKS_LINE "|||||||      |         |                  |                       |" },
};
/* clang-format on */

/* Leaves the last line open. */
static void name_flags(const char **names, int count, int indent, struct text *out)
{
	int reach = MAX(count, 5);

	text_printf(out, "#%*s  _%.*s=> %s", indent, "", reach, dashes, names[0]);
	for (int i = 1; i < count; i++)
		text_printf(out, "\n#%*s%.*s / _%.*s=> %s", indent, "", i - 1, bars, reach - i,
		            dashes, names[i]);
}

/* False if the tracer has the usual one. */
static bool print_tracers_legend(const struct facts *facts, struct text *out)
{
	bool is_realtime = facts->machine.flavors & FLAVOR_REALTIME;
	const struct columns assumed = { .is_realtime = is_realtime, .has_migrate_disable = true };
	const char *names[MAX_FLAGS];

	FOR_EACH_ROW(row, fixed_legends) {
		if (equal(facts->tracer, row->tracer)) {
			name_flags(names, list_flags(&assumed, names), 30, out);
			text_printf(out, "%s\n", is_realtime ? row->realtime : row->usual);
			return true;
		}
	}
	return equal(facts->tracer, "blk");
}

void print_legend(const struct columns *columns, struct text *out)
{
	bool tgid = columns->flags & FTD_TEXT_TGID;
	const char *names[MAX_FLAGS];
	int count = list_flags(columns, names);
	int indent = instance_indent(columns);
	/* What the pid and the tgid take beyond a pid of five digits. */
	int extra = columns->pid_width - 5 + (tgid ? columns->pid_width + 3 : 0);
	const char *title = tgid ? "     TGID" : "", *mark = tgid ? "       |" : "";

	if (print_tracers_legend(columns->capture->facts, out))
		return;
	if (columns->flags & FTD_TEXT_NO_FLAGS) {
		text_printf(out, "#%*s           TASK-PID  %-*s CPU#     TIMESTAMP  FUNCTION\n",
		            indent, "", extra, title);
		text_printf(out, "#%*s              | |    %-*s   |         |         |\n", indent,
		            "", extra, mark);
		return;
	}
	name_flags(names, count, 28 + indent + extra, out);
	text_printf(out, "\n#%*s%.*s /     delay\n", 28 + indent + extra, "", count - 1, bars);
	text_printf(out, "#%*s           TASK-PID  %-*s CPU#  %-5.*s  TIMESTAMP  FUNCTION\n",
	            indent, "", extra, title, count, bars);
	text_printf(out, "#%*s              | |    %-*s   |   %-*.*s     |         |\n", indent, "",
	            extra, mark, columns->is_realtime ? 8 : 5, count, bars);
}
