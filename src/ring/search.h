#pragma once

#include "ring/ring.h"
