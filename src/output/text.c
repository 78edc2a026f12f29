/* The kernel's text: lines in columns, or a call graph. */
#include "output/pipeline.h"
#include "text/as_read.h"
#include "text/graph.h"

static void draw_line(const void *state, struct renderer *renderer, const void *item,
                      struct text *out)
{
	(void)state;
	print_group_break(item, out);
	render_line(renderer, item, out);
}

static void print_header(void *state, struct renderer *renderer, struct text *out)
{
	(void)state;
	text_printf(out, "# tracer: %s\n#\n", renderer->columns->capture->facts->tracer);
	if (!prints_as_read(renderer->columns))
		print_legend(renderer->columns, out);
	else if (renderer->columns->capture->contents.legend)
		text_puts(out, renderer->columns->capture->contents.legend);
}

bool write_text(struct write_job *job)
{
	struct columns columns;

	/* A plugin may keep state from one record to the next, so it must see them in order. */
	if (job->capture->catalog->plugins)
		job->options.threads = 1;
	if (!columns_init(&columns, job->capture, job->options.text_flags, &job->error))
		return false;
	if (prints_graph(&columns))
		return write_graph(job, &columns);
	return pipeline_run(job, &(struct pipeline_stages){ .columns = &columns,
	                                                    .render = draw_line,
	                                                    .begin = print_header });
}
