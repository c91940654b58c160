#include "block-meaning.h"
