/* Puts what `why` concludes into words, as the API and each output have them. */
#pragma once

#include "analysis/why.h"

#define SUMMARY_SIZE 8192
#define MAX_BLIND_SPOTS 9

/* Room for a finding, which also points into the diagnosis. */
struct description {
	struct ftd_finding finding;
	struct ftd_link links[MAX_CHAIN];
	struct ftd_notable notables[MAX_NOTABLES];
	char summary[SUMMARY_SIZE + TEXT_SLACK];
};

const struct ftd_finding *describe_finding(struct description *description,
                                           const struct ftd_capture *capture,
                                           const struct diagnosis *diagnosis, size_t index);

/* Sentences on what the trace cannot show. A NULL follows the last. */
struct blind_spots {
	const char *sentences[MAX_BLIND_SPOTS + 1];
};

struct blind_spots find_blind_spots(const struct model *model, const struct diagnosis *diagnosis);
