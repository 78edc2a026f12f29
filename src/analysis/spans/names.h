/* The names of spans. The model keeps one copy of each for as long as it lives. */
#pragma once

#include "analysis/spans/model.h"

/* If memory runs out, these say so in the model and return "". */
const char *model_keep_name(struct model *model, struct view name);
const char *model_function_name(struct model *model, uint64_t address);
const char *hit_syscall_name(const struct hit *hit);
/* A field as it prints. It is for fields that have few values, each of which names one thing. */
const char *model_printed_name(struct model *model, const struct ftd_record *record,
                               const struct ftd_field *field);
/* What the rule's `name` or `name_follows` makes of the record. */
const char *hit_name(const struct hit *hit);

/* Any fields as they print, where NULL is the CPU. This text lasts only until the next call. */
struct view model_print_fields(struct model *model, const struct ftd_record *record,
                               const struct ftd_field *const *fields, size_t count);

/* Appends a name for people to read: cut to SHORT_NAME bytes, and on one line. */
void put_short_name(struct text *out, const char *name);

#define SHORT_NAME 56

/* An interrupt or a timer with its kind: "irq 9 acpi", "softirq RCU". */
struct handler_title {
	char text[64];
};

struct handler_title handler_title(const struct ftd_span *span);
