/* Traces as text, in each form. */
#include "fuzz/exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	exercise_file(data, size);
	return 0;
}
