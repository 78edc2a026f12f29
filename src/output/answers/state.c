#include "output/job.h"

bool write_state(struct write_job *job)
{
	return error_set(&job->error, FTD_ERR_USAGE, "state is not built yet");
}
