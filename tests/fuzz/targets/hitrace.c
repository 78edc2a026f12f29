/* hitrace's raw files, with Linux's pages and with HongMeng's. */
#include "fuzz/exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	exercise_file(data, size);
	return 0;
}
