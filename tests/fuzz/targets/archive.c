/* Archives and compressed files: their members' names and links, and the search for the capture. */
#include "fuzz/exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	exercise_file(data, size);
	return 0;
}
