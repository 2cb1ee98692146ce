// Release 0.1's requests for an answer and for its page.
#pragma once

#include "commands/pages.h"
#include "compat/bindings.h"
#include "studies/sweep/sweep.h"

RACKCAST_RELEASED_MEMBERS(PageRequest, &T::question, &T::json, &T::warnings, &T::recipe);
RACKCAST_RELEASED_MEMBERS(Axis, &T::key, &T::values);
