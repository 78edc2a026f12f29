#include "output/job.h"

bool write_csv(struct write_job *job)
{
	return error_set(&job->error, FTD_ERR_USAGE, "csv is not built yet");
}
