#include "output/job.h"

bool write_perfetto(struct write_job *job)
{
	return error_set(&job->error, FTD_ERR_USAGE, "perfetto is not built yet");
}
