#include "output/job.h"

bool write_profile(struct write_job *job)
{
	return error_set(&job->error, FTD_ERR_USAGE, "profile is not built yet");
}
