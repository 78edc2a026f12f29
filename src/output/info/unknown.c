/* What `ftdecode info` says of the values that print as <?...>. */
#include "output/answers/table.h"
#include "output/info/report.h"

/* In the order of their bits. */
static const struct cause {
	enum ftd_unknown cause;
	const char *key; /* in JSON */
	const char *what, *remedy;
} causes[] = {
	{ FTD_UNKNOWN_SYMBOL, "symbol", "a symbol", "--kallsyms, from the same boot" },
	{ FTD_UNKNOWN_STRING, "string", "a kernel string", "--printk-formats" },
	{ FTD_UNKNOWN_TYPE, "type", "an enumerator or a type", "--btf, with the modules' files" },
	{ FTD_UNKNOWN_CONFIG, "config", "the kernel's settings",
	  "a side file: config, or dynamic_events" },
	{ FTD_UNKNOWN_FUNCTION, "function", "a helper function",
	  "--plugin; --events names the helper" },
	{ FTD_UNKNOWN_VARIABLE, "variable", "a kernel variable",
	  "a crash dump, or a variables file" },
	{ FTD_UNKNOWN_OTHER, "other", "what no record holds", "nothing" },
};

void report_unknown(struct report *report)
{
	struct table table = { .printout = &report->printout,
		               .headings = { ">records", "print <?...> for",
		                             "what would fill it" } };

	if (!report->census.total.unknown)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(causes); i++) {
		uint64_t count = unknown_count(&report->census.unknown, causes[i].cause);

		if (!count)
			continue;
		table_printf(&table, "%ju", (uintmax_t)count);
		table_string(&table, causes[i].what);
		table_string(&table, causes[i].remedy);
	}
	text_putc(&report->printout.text, '\n');
	table_finish(&table, 0, NULL);
}

void put_unknown(struct document *doc, const struct census *census)
{
	doc_object(doc, "unknown");
	doc_number(doc, "records", census->total.unknown);
	for (size_t i = 0; i < ARRAY_SIZE(causes); i++)
		doc_number(doc, causes[i].key, unknown_count(&census->unknown, causes[i].cause));
	doc_end(doc);
}

void print_lacks(struct printout *printout, const struct ftd_event *event)
{
	const struct lacks lacks = program_lacks(event_style(event)->line);
	struct text *words = &printout->words;

	for (size_t i = 0; i < ARRAY_SIZE(causes); i++) {
		for (const struct lack *lack = lacks.items; lack < lacks.items + lacks.count;
		     lack++) {
			if (lack->cause != causes[i].cause)
				continue;
			if (text_size(words))
				text_puts(words, ", ");
			else
				text_printf(words, "    ! prints <?...> for %s: ", causes[i].what);
			text_put(words, lack->name.data, lack->name.size);
		}
		if (text_size(words))
			printout_end_paragraph(printout, 6, COLOR_NONE);
	}
}

void put_lacks(struct document *doc, const struct ftd_event *event)
{
	const struct lacks lacks = program_lacks(event_style(event)->line);

	doc_array(doc, "unknown");
	for (const struct lack *lack = lacks.items; lack < lacks.items + lacks.count; lack++) {
		doc_object(doc, NULL);
		doc_text(doc, "name", lack->name);
		doc_string(doc, "cause", causes[__builtin_ctz(lack->cause)].key);
		doc_end(doc);
	}
	doc_end(doc);
}
