#include "output/job.h"

bool write_count(struct write_job *job)
{
	return error_set(&job->error, FTD_ERR_USAGE, "count is not built yet");
}
