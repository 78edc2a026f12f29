#include "output/json.h"

#include "output/pipeline.h"

static void print_task(const struct columns *columns, const struct ftd_record *record,
                       struct text *out)
{
	int32_t tgid = columns->flags & FTD_TEXT_TGID
	                       ? facts_tgid(columns->capture->facts, record->pid)
	                       : 0;

	text_printf(out, ",\"cpu\":%u,\"pid\":%d,", record->cpu, record->pid);
	if (tgid)
		text_printf(out, "\"tgid\":%d,", tgid);
	text_puts(out, "\"comm\":");
	put_json_string(out, view_of(record->comm));
	text_putc(out, ',');
}

static void print_mark_members(const struct ftd_capture *capture, const struct ftd_record *record,
                               struct text *out)
{
	text_printf(out, ",\"cpu\":%u,", record->cpu);
	if (record->kind == FTD_RECORD_DAMAGE) {
		text_printf(out, "\"damage\":\"%s\",\"offset\":%ju,\"size\":%ju,\"message\":\"",
		            damage_name(record->damage), (uintmax_t)record->damaged.offset,
		            (uintmax_t)record->damaged.size);
		char *start = out->at;

		describe_damage(capture, record, out);
		escape_json(out, start);
		text_puts(out, "\"}");
	} else if (record->lost == FTD_LOST_UNCOUNTED) {
		text_puts(out, "\"lost\":null}");
	} else {
		text_printf(out, "\"%s\":%ju}", loss_name(record->loss), (uintmax_t)record->lost);
	}
}

void render_json(struct renderer *renderer, const struct ftd_record *record, struct text *out)
{
	const struct columns *columns = renderer->columns;

	text_puts(out, "{\"time\":");
	put_clock_time(columns, record->time, out);
	if (UNLIKELY(columns->flags & FTD_TEXT_WALL_CLOCK)) {
		text_puts(out, ",\"wall_clock\":\"");
		print_time(columns, &renderer->cache, record->time, true, out);
		text_putc(out, '"');
	}
	if (UNLIKELY(columns->instance_width >= 0)) {
		text_puts(out, ",\"instance\":");
		put_json_string(out,
		                view_of(cpu_at(columns->capture, record->lane)->about.instance));
	}
	if (UNLIKELY(record->kind != FTD_RECORD_EVENT)) {
		print_mark_members(columns->capture, record, out);
		return;
	}
	const struct style *style = event_style(record->event);

	if (LIKELY(style->has_task))
		print_task_cached(columns, renderer->cache.other_tasks, record, print_task, out);
	else if (is_log_message(record))
		text_puts(out, ",\"cpu\":null,");
	else
		text_printf(out, ",\"cpu\":%u,", record->cpu);
	if (renderer_copy_body(renderer, record_key(record, style), task_key(record), out))
		return;
	text_put_padded(out, style->json_names.data, style->json_names.size);
	text_puts(out, ",\"fields\":{");
	render_fields(renderer, record, true, out);
	text_puts(out, "}}");
	renderer_end_body(renderer, out);
}

static void draw_object(const void *state UNUSED, struct renderer *renderer, const void *item,
                        struct text *out)
{
	render_json(renderer, item, out);
	text_putc(out, '\n');
}

bool write_json(struct write_job *job)
{
	struct columns columns;

	return columns_init(&columns, job->capture, job->options.text_flags | FTD_TEXT_NS,
	                    &job->error) &&
	       pipeline_run(job, &(struct pipeline_stages){ .columns = &columns,
	                                                    .render = draw_object });
}
