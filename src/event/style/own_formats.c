/*
 * The events that the kernel prints with C code of its own, and not by their print fmt. For each,
 * we write a format that says what that code does, with each argument in its place as ${...}.
 */
#include "event/style/style.h"

/* ---- The tracers' records (trace_output.c) ---- */

#define IP "%s${ftd_symbol(REC->ip)}"
#define PARENT "%s${ftd_parent(REC->parent_ip)}"
#define ARGUMENTS(function, otherwise)                                                             \
	"%s${__get_dynamic_array_len(args) < 6 * sizeof(long) ? \"" otherwise "\""                 \
	" : ftd_arguments(REC->" function ", REC->args)}"
#define FUNC "%ps${REC->func}"
#define PRINTK "%s${ftd_printk(REC->fmt, REC->buf)}"
#define HWLAT                                                                                      \
	"#%-5u${REC->seqnum} inner/outer(us): %4llu${REC->duration}/%-5llu${REC->outer_duration}"  \
	" ts:%lld${REC->tv_sec}.%09ld${REC->tv_nsec}"
#define NMI_TOTALS "%s${ftd_nmi_totals(REC->nmi_count, REC->nmi_total_ts)}"
#define CPU_SHARE "(REC->runtime - REC->noise) * 10000000 / REC->runtime"
#define TASK(which)                                                                                \
	" %7d${REC->" which "_pid}:%3d${REC->" which "_prio}:%c${\"RSDTtXZPI\"[REC->" which        \
	"_state]}"
#define NEXT_TASK " [%03d${REC->next_cpu}]" TASK("next") " %s${ftd_task_name(REC->next_pid)}\n"
#define BLK(part)                                                                                  \
	"%s${ftd_blk_" part "(REC->action, REC->bytes, REC->sector, REC->device, REC->error,"      \
	" REC->pid, REC->data, REC->pdu_len)}"

/* An event gets the first row that has its name, and whose `needs` is a field of it. */
static const struct tracer_format {
	const char *names, *needs;
	const char *line, *bare;
} tracer_formats[] = {
	{ "function", "args", .line = IP ARGUMENTS("ip", "") PARENT "\n" },
	{ "function", "ip", .line = IP PARENT "\n" },
	{ "func_repeats", "ip", .line = IP PARENT " (repeats: %u${REC->count}, last_ts:" },
	{ "funcgraph_entry fgraph_retaddr_entry", "args", .bare = FUNC ARGUMENTS("func", "()") },
	{ "funcgraph_entry fgraph_retaddr_entry", "func", .bare = FUNC "()" },
	{ "funcgraph_exit", "func", .bare = FUNC },
	{ "kernel_stack", "caller", .line = "<stack trace>%s${ftd_kernel_stack(REC->caller)}\n" },
	{ "user_stack", "caller", .line = "<user stack trace>%s${ftd_user_stack(REC->caller)}\n" },
	{ "print", "ip", IP ": %s${REC->buf}", "%s${REC->buf}" },
	/* HongMeng's has no address. */
	{ "print", "buffer", "print: %s${__get_str(buffer)}", "%s${__get_str(buffer)}" },
	{ "bputs", "ip", IP ": %s${ftd_puts(REC->str)}", "%s${ftd_puts(REC->str)}" },
	{ "bprint", "ip", IP ": " PRINTK, PRINTK },
	{ "raw_data", "id", .line = "# %x${REC->id} buf:%s${ftd_raw_bytes(REC->buf)}\n" },
	{ "hwlat", "count", .line = HWLAT " count:%d${REC->count}" NMI_TOTALS "\n" },
	{ "hwlat", "seqnum", .line = HWLAT NMI_TOTALS "\n" },
	{ "osnoise", "runtime",
	  .line = "%llu${REC->runtime} %10llu${REC->noise}"
	          " %3llu${" CPU_SHARE " / 100000}.%05llu${" CPU_SHARE " % 100000}"
	          " %7llu${REC->max_sample} %6u${REC->hw_count} %6u${REC->nmi_count}"
	          " %6u${REC->irq_count} %6u${REC->softirq_count} %6u${REC->thread_count}\n" },
	{ "timerlat", "context",
	  .line = "#%-5u${REC->seqnum} context %6s${__print_symbolic(REC->context, { 0, \"irq\" },"
	          " { 1, \"thread\" }, { 2, \"user-ret\" })}"
	          " timer_latency %9llu${REC->timer_latency} ns\n" },
	{ "blktrace", "pdu_len", .line = BLK("line") "\n" },
	{ "context_switch", "next_cpu", .line = TASK("prev") " ==>" NEXT_TASK },
	{ "wakeup", "next_cpu", .line = TASK("prev") "   +" NEXT_TASK },
};

const char *own_field_format(const struct ftd_field *field)
{
	static const struct {
		const char *event, *field, *format;
	} rows[] = {
		{ "bprint", "buf", PRINTK },         { "blktrace", "act", BLK("act") },
		{ "blktrace", "rwbs", BLK("rwbs") }, { "blktrace", "cgroup", BLK("cgroup") },
		{ "blktrace", "data", BLK("data") },
	};

	for (size_t i = 0; equal(field->event->system, "ftrace") && i < ARRAY_SIZE(rows); i++) {
		if (equal(field->event->name, rows[i].event) && equal(field->name, rows[i].field))
			return rows[i].format;
	}
	return NULL;
}

static void compile_tracer(struct builder *builder, struct style *style)
{
	const struct ftd_event *event = builder->event;

	if (event->class == EVENT_GRAPH_ENTRY)
		style->function = program_compile_own(builder, FUNC);
	FOR_EACH_ROW(row, tracer_formats) {
		if (is_listed(view_of(event->name), row->names) &&
		    layout_find(event_layout(event), view_of(row->needs))) {
			style->bare = program_compile_own(builder, row->bare);
			style->line = program_compile_own(builder, row->line);
			style->repeats = style->line && equal(event->name, "func_repeats");
			return;
		}
	}
}

/* ---- System calls (trace_syscalls.c) ---- */

/* The `{ value, "name" }, ...` that follow `opening` in a print fmt; NULL data if none do. */
static struct view flag_names(const struct ftd_event *event, const char *opening)
{
	struct view text = event ? event_layout(event)->print_fmt : view_of("");
	bool found = take_past(&text, opening);

	for (size_t i = 0, depth = 0; found && i < text.size; i++) {
		if (text.data[i] == ')' && !depth)
			return (struct view){ text.data, i };
		depth += (size_t)(text.data[i] == '(') - (text.data[i] == ')');
	}
	return (struct view){ 0 };
}

/* The number in `{ 0x40, "O_CREAT" }`. */
static unsigned long flag_value(struct view names, const char *name)
{
	const char *at = memmem(names.data, names.size, name, strlen(name));
	const char *brace = at ? memrchr(names.data, '{', (size_t)(at - names.data)) : NULL;

	return brace ? strtoul(brace + 1, NULL, 0) : 0;
}

/* The flags' values differ by architecture, so they are taken from the event's own print fmt. */
static void draft_openat(struct text *out, struct view names)
{
	unsigned long directory = flag_value(names, "O_DIRECTORY");

	text_printf(
		out,
		"dfd: %%lu${REC->dfd}, filename: %%lu${REC->filename}"
		" \"%%.*s${__get_dynamic_array_len(__filename_val)}${__get_str(__filename_val)}\", flags: "
		"%%s${(int)REC->flags & 3 ? \"\" : (int)REC->flags ? \"O_RDONLY|\" : \"O_RDONLY\"}"
		"%%s${__print_flags((int)REC->flags, \"|\", { 0x400000 | %#lx, \"O_TMPFILE\" }, %.*s)}"
		"%%s${REC->flags & (0x400000 | %#lx) ? ({ char *mode = trace_seq_buffer_ptr(p);"
		" trace_seq_printf(p, \", mode: 0%%03o%%c\", REC->mode, 0); mode; }) : \"\"}",
		directory, (int)names.size, names.data, directory | flag_value(names, "O_CREAT"));
}

static void draft_arguments(struct text *out, const struct ftd_event *event)
{
	const struct layout *layout = event_layout(event);
	const struct ftd_event *write = catalog_find(event->catalog, "syscalls", "sys_enter_write");
	/* A kernel that copies strings from user space prints "0x" too, whatever its version. */
	bool marks_hex = event_mentions(write, "_val;") ||
	                 kernel_has(&event->catalog->facts->machine, QUIRK_SYSCALL_HEX_PREFIX);
	const char *separator = "";

	/* The first field is the call's number. */
	for (size_t i = layout->common_count + 1; i < layout->count; i++) {
		const struct ftd_field *field = &layout->fields[i];
		const struct ftd_field *data = layout_user_data(layout, field);

		if (field_is_dynamic(field))
			continue;
		text_printf(out, "%s%s: ", separator, field->declared_name);
		if (marks_hex)
			text_printf(out, "%%s${(unsigned long)REC->%s < 10 ? \"\" : \"0x\"}",
			            field->name);
		text_printf(out, "%%lx${REC->%s}", field->name);
		/* A buffer's size is the next argument. */
		if (data && event_mentions(event, "__print_dynamic_array("))
			text_printf(
				out,
				" %%s${ftd_syscall_buffer(__get_str(%s), __get_dynamic_array_len(%s), REC->%s)}",
				data->name, data->name, field < data ? field[1].name : "");
		else if (data)
			text_printf(out, " \"%%.*s${__get_dynamic_array_len(%s)}${__get_str(%s)}\"",
			            data->name, data->name);
		separator = ", ";
	}
}

static void draft_syscall(struct text *out, const struct ftd_event *event)
{
	struct view names = flag_names(event, "__print_flags(REC->flags, \"|\", ");

	text_printf(out, "sys_%s(", event->name + strlen("sys_enter_"));
	if (names.data && equal(event->name, "sys_enter_openat"))
		draft_openat(out, names);
	else
		draft_arguments(out, event);
	text_putc(out, ')');
}

/* ---- Probes (trace_probe.c) ---- */

/* Only dynamic_events says what a probe is attached to: "e:GROUP/EVENT SYSTEM.EVENT ...". */
static struct view attached_event(const struct ftd_event *event)
{
	struct view rest = event->catalog->contents->sides[SIDE_DYNAMIC_EVENTS], line, target;

	while (take_line(&rest, &line)) {
		if (!take_prefix(&line, "e:") || !take_prefix(&line, event->system) ||
		    !take_prefix(&line, "/") || !take_prefix(&line, event->name) ||
		    !take_prefix(&line, " ") || !take_until(&line, ' ', &target))
			continue;
		for (size_t i = 0; i < target.size; i++) {
			if (!is_word(target.data[i]) && target.data[i] != '.' &&
			    target.data[i] != '-')
				target.size = i;
		}
		return target;
	}
	return (struct view){ 0 };
}

/* An event probe's fields are its arguments alone, and its print fmt has each as " name=". */
static bool is_event_probe(const struct layout *layout)
{
	struct view text = layout->print_fmt;

	if (layout->count == layout->common_count)
		return view_is(text, "\"\"");
	for (size_t i = layout->common_count; i < layout->count; i++) {
		const char *type = layout->fields[i].declared_type;

		if (!strchr("su_", type[0]) || (type[0] != '_' && !is_digit(type[1])))
			return false;
	}
	return take_prefix(&text, "\" ") &&
	       take_prefix(&text, layout->fields[layout->common_count].name) &&
	       take_prefix(&text, "=");
}

/* Copies one argument's part of the print fmt, with a string's conversion replaced by ours. */
static bool draft_probe_argument(struct text *out, const char *name, struct view part)
{
	bool is_array = memchr(part.data, '{', part.size);

	text_putc(out, ' ');
	for (unsigned index = 0; part.size;) {
		if (take_prefix(&part, "\\\"%s\\\"")) {
			text_printf(
				out,
				"%%s${ftd_probe_string(__get_str(%s[%u]), __get_dynamic_array_len(%s[%u]))}",
				name, index, name, index);
			index++;
			continue;
		}
		if (strchr("\"\\$", part.data[0]))
			return false;
		if (part.data[0] == '%')
			text_printf(out, is_array ? "${REC->%s[%u]}" : "${REC->%s}", name, index++);
		text_putc(out, part.data[0]);
		part = view_after(part, 1);
	}
	return true;
}

/* False if the event is no probe after all. */
static bool draft_probe(struct text *out, const struct ftd_event *event)
{
	const struct layout *layout = event_layout(event);
	struct view format = view_after(layout->print_fmt, 1), part;
	const char *end = memrchr(format.data, '"', format.size);
	size_t field = layout->common_count;

	format.size = end ? (size_t)(end - format.data) : 0;
	text_printf(out, "%s: (", event->name);
	if (layout_find(layout, view_of("__probe_ip")) && take_prefix(&format, "(%lx)")) {
		text_puts(out, "%s${ftd_probe_symbol(REC->__probe_ip, 1)}");
		field += 1;
	} else if (layout_find(layout, view_of("__probe_func")) &&
	           take_prefix(&format, "(%lx <- %lx)")) {
		text_puts(out, "%s${ftd_probe_symbol(REC->__probe_ret_ip, 1)}"
		               " <- %s${ftd_probe_symbol(REC->__probe_func, 0)}");
		field += 2;
	} else if (is_event_probe(layout)) {
		part = attached_event(event);
		part = part.size ? part : view_of("%s${dynamic_events}");
		text_put(out, part.data, part.size);
	} else {
		return false;
	}
	text_putc(out, ')');
	for (take_prefix(&format, " "); take_until(&format, ' ', &part); field++) {
		if (field >= layout->count ||
		    !draft_probe_argument(out, layout->fields[field].name, part))
			return false;
	}
	return true;
}

/* ---- Synthetic events (trace_events_synth.c) ---- */

/* The print fmt says how each number is converted; only its separators and casts differ. */
static struct view synthetic_conversion(const struct ftd_field *field)
{
	struct view rest = event_layout(field->event)->print_fmt, word;

	take_prefix(&rest, "\"");
	while (take_until(&rest, ' ', &word)) {
		if (take_prefix(&word, field->name) && take_prefix(&word, "=%"))
			return take_while(&word, is_letter);
	}
	return view_of("llu");
}

/* The kernel takes the flags from the field's whole 8-byte slot, and prints their closing NUL. */
static void draft_gfp_flags(struct text *out, const struct ftd_field *field)
{
	struct view names = flag_names(catalog_find(field->event->catalog, "kmem", "kmalloc"),
	                               "__print_flags(REC->gfp_flags, \"|\", ");

	if (!names.data)
		names = view_of("{ gfp_names, \"\" }");
	text_printf(out, " (%%s${__print_flags(*(%s *)&REC->%s, \"|\", %.*s)}%%c${0})",
	            field->place.big_endian ? "u32" : "u64", field->name, (int)names.size,
	            names.data);
}

static void draft_synthetic(struct text *out, const struct ftd_event *event)
{
	const struct layout *layout = event_layout(event);

	text_printf(out, "%s: ", event->name);
	for (size_t i = layout->common_count; i < layout->count; i++) {
		const struct ftd_field *field = &layout->fields[i];
		const char *name = field->name, *space = i + 1 < layout->count ? " " : "";
		struct view conversion = synthetic_conversion(field);

		if (field->kind == FTD_FIELD_STRING)
			text_printf(out, "%s=%%s${REC->%s}%s", name, name, space);
		else if (field->kind == FTD_FIELD_ARRAY)
			text_printf(
				out,
				"%s=STACK:\n%%s${ftd_synthetic_stack(REC->%s, __get_dynamic_array_len(%s))}",
				name, name, name);
		else /* The kernel widens a narrow field without its sign. */
			text_printf(out, "%s=%%%.*s${(u%u)REC->%s}%s", name, (int)conversion.size,
			            conversion.data, 8 * field->size, name, space);
		if (field->kind == FTD_FIELD_INTEGER && equal(field->declared_type, "gfp_t"))
			draft_gfp_flags(out, field);
	}
}

void compile_own_formats(struct builder *builder, struct style *style)
{
	const struct ftd_event *event = builder->event;
	struct view print_fmt = event_layout(event)->print_fmt;
	bool may_be_probe =
		take_prefix(&print_fmt, "\"(%lx") || is_event_probe(event_layout(event));
	CLEANUP(text_free) struct text draft = { 0 };

	if (equal(event->system, "ftrace")) {
		compile_tracer(builder, style);
		return;
	}
	if ((event->class == EVENT_PLAIN || event->class == EVENT_LOG) && !may_be_probe)
		return;
	text_init(&draft, 16 * event->format->text.size + MIN_PAGE_SIZE);
	build_check(builder, draft.start);
	if (event->class == EVENT_SYSCALL_EXIT)
		text_printf(&draft, "sys_%s -> 0x%%lx${REC->ret}",
		            event->name + strlen("sys_exit_"));
	else if (event->class == EVENT_SYSCALL_ENTER)
		draft_syscall(&draft, event);
	else if (event->class == EVENT_SYNTHETIC)
		draft_synthetic(&draft, event);
	else if (!draft_probe(&draft, event))
		return;
	text_putc(&draft, '\n');
	style->line = draft.overflowed ? NULL : program_compile_own(builder, draft.start);
}
