/* System calls, as trace_syscalls.c prints them. */
#include "event/style/own_formats.h"

/* A kernel that copies strings from user space has the prefix too, whatever its version says. */
static bool marks_hex(const struct catalog *catalog)
{
	return event_mentions(catalog_find(catalog, "syscalls", "sys_enter_write"), "_val;") ||
	       kernel_has(&catalog->facts->machine, QUIRK_SYSCALL_HEX_PREFIX);
}

static void draft_user_data(struct fmt_draft *draft, const struct ftd_field *argument)
{
	const struct ftd_field *data = layout_user_data(draft->layout, argument);

	if (!data)
		return;
	/* A buffer's size is the next argument. */
	if (event_mentions(draft->event, "__print_dynamic_array(")) {
		text_puts(&draft->format, " %s");
		text_printf(
			&draft->args,
			", ftd_syscall_buffer(__get_str(%s), __get_dynamic_array_len(%s), REC->%s)",
			data->name, data->name, argument < data ? argument[1].name : "");
	} else {
		text_puts(&draft->format, " \\\"%.*s\\\"");
		text_printf(&draft->args, ", __get_dynamic_array_len(%s), __get_str(%s)",
		            data->name, data->name);
	}
}

/* The number in `{ 0x40, "O_CREAT" }`. */
static unsigned long flag_value(struct view names, const char *name)
{
	const char *at = memmem(names.data, names.size, name, strlen(name));
	const char *brace = at ? memrchr(names.data, '{', (size_t)(at - names.data)) : NULL;

	return brace ? strtoul(brace + 1, NULL, 0) : 0;
}

/* The flags' values differ by architecture, so they are taken from the event's own print fmt. */
static bool draft_openat(struct fmt_draft *draft)
{
	struct view names = flag_names(draft->event, "flags");

	if (!names.data || !equal(draft->event->name, "sys_enter_openat"))
		return false;
	text_puts(&draft->format, "dfd: %lu, filename: %lu \\\"%.*s\\\", flags: %s%s%s");
	text_printf(
		&draft->args,
		", REC->dfd, REC->filename, __get_dynamic_array_len(__filename_val), __get_str(__filename_val),"
		" (int)REC->flags & 3 ? \"\" : (int)REC->flags ? \"O_RDONLY|\" : \"O_RDONLY\","
		" __print_flags((int)REC->flags, \"|\", { 0x400000 | %#lx, \"O_TMPFILE\" }, %.*s),"
		" REC->flags & (0x400000 | %#lx) ? ({ char *mode = trace_seq_buffer_ptr(p);"
		" trace_seq_printf(p, \", mode: 0%%03o%%c\", REC->mode, 0); mode; }) : \"\"",
		flag_value(names, "O_DIRECTORY"), (int)names.size, names.data,
		flag_value(names, "O_DIRECTORY") | flag_value(names, "O_CREAT"));
	return true;
}

static void draft_arguments(struct fmt_draft *draft)
{
	bool marked = marks_hex(draft->event->catalog);
	const char *separator = "";

	/* The first field is the call's number. */
	for (size_t i = draft->layout->common_count + 1; i < draft->layout->count; i++) {
		const struct ftd_field *field = &draft->layout->fields[i];

		if (field_is_dynamic(field))
			continue;
		text_printf(&draft->format, "%s%s: %s%%lx", separator, field->declared_name,
		            marked ? "%s" : "");
		if (marked)
			text_printf(&draft->args, ", (unsigned long)REC->%s < 10 ? \"\" : \"0x\"",
			            field->name);
		text_printf(&draft->args, ", REC->%s", field->name);
		draft_user_data(draft, field);
		separator = ", ";
	}
}

bool draft_syscall(struct fmt_draft *draft)
{
	const char *name = draft->event->name;

	if (draft->event->class == EVENT_SYSCALL_EXIT) {
		text_printf(&draft->format, "sys_%s -> 0x%%lx", name + strlen("sys_exit_"));
		text_puts(&draft->args, ", REC->ret");
		return true;
	}
	if (draft->event->class != EVENT_SYSCALL_ENTER)
		return false;
	text_printf(&draft->format, "sys_%s(", name + strlen("sys_enter_"));
	if (!draft_openat(draft))
		draft_arguments(draft);
	text_putc(&draft->format, ')');
	return true;
}
