/* The lines above the text that name its columns. */
#include "text/columns.h"

#define MAX_FLAGS 7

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

/* The osnoise tracer's lines are bare numbers. */
static const char *body_title(const struct columns *columns)
{
	if (equal(columns->capture->facts->tracer, "osnoise"))
		return "RUNTIME_US NOISE_US %CPU_LEFT  MAX_US     HW    NMI    IRQ   SIRQ THREAD";
	return "FUNCTION";
}

void print_legend(const struct columns *columns, struct text *out)
{
	static const char bars[] = "|||||||", dashes[] = "-------";
	bool tgid = columns->flags & FTD_TEXT_TGID;
	const char *names[MAX_FLAGS];
	int count = list_flags(columns, names), reach = MAX(count, 5);
	int indent = instance_indent(columns);
	/* What the pid and the tgid take beyond a pid of five digits. */
	int extra = columns->pid_width - 5 + (tgid ? columns->pid_width + 3 : 0);
	const char *title = tgid ? "     TGID" : "", *mark = tgid ? "       |" : "";

	if (columns->flags & FTD_TEXT_NO_FLAGS) {
		text_printf(out, "#%*s           TASK-PID  %-*s CPU#     TIMESTAMP  %s\n", indent,
		            "", extra, title, body_title(columns));
		text_printf(out, "#%*s              | |    %-*s   |         |         |\n", indent,
		            "", extra, mark);
		return;
	}
	text_printf(out, "#%*s  _%.*s=> %s\n", 28 + indent + extra, "", reach, dashes, names[0]);
	for (int i = 1; i < count; i++)
		text_printf(out, "#%*s%.*s / _%.*s=> %s\n", 28 + indent + extra, "", i - 1, bars,
		            reach - i, dashes, names[i]);
	text_printf(out, "#%*s%.*s /     delay\n", 28 + indent + extra, "", count - 1, bars);
	text_printf(out, "#%*s           TASK-PID  %-*s CPU#  %-5.*s  TIMESTAMP  %s\n", indent, "",
	            extra, title, count, bars, body_title(columns));
	text_printf(out, "#%*s              | |    %-*s   |   %-*.*s     |         |\n", indent, "",
	            extra, mark, columns->is_realtime ? 8 : 5, count, bars);
}
