/*
 * What the boot that saved a persistent buffer cannot say of the boot that wrote it. These run
 * while the capture opens, before anything points into its catalog but the sample.
 */
#pragma once

#include "input/fit/sample.h"

/*
 * Settles whether the records are an earlier boot's. If so, takes out the side files and formats
 * that are not theirs, and takes the sample again if need be.
 */
bool fit_earlier_boot(struct ftd_capture *capture, struct sample *sample, struct ftd_error *error);
