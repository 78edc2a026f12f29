/* The command line of decoding and of `info`. */
#pragma once

#include "cli/messages.h"

struct arguments {
	const char *capture;
	struct ftd_open_options open;
	struct ftd_selection_options selection;
	bool has_selection;
	struct ftd_write_options write;
	bool has_kind; /* --to was given */
	struct ftd_info_options info;
	bool quiet;
	char *lists[4]; /* what repeated options add up to */
};

/* Call arguments_free whatever these return. */
enum status parse_decode_arguments(int argc, char **argv, struct arguments *arguments);
enum status parse_info_arguments(int argc, char **argv, struct arguments *arguments);
void arguments_free(struct arguments *arguments);

extern const char decode_help[], info_help[];

enum status run_decode(const struct ftd_capture *capture, struct arguments *arguments);
