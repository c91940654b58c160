#include <hip/hip_runtime.h>

#include "block-meaning.h"
