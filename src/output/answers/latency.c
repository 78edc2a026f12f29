#include "output/job.h"

bool write_latency(struct write_job *job)
{
	return error_set(&job->error, FTD_ERR_USAGE, "latency is not built yet");
}
