#include "analysis/spans.h"
