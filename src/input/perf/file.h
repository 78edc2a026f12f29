/*
 * The form that perf gives a file (tools/perf/Documentation/perf.data-file-format.txt): a header,
 * the events, the records, and last the features. The header says where each lies.
 */
#pragma once

#include "contents/cursor.h"
#include "input/perf/recording.h"

/* `header` is past the magic and the header's size, and its error is the survey's. */
void perf_read_file(struct recording *recording, struct cursor *header);
