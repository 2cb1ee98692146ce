// A job as Megatron-LM's launch arguments.
#pragma once

#include "models/scenario.h"

namespace rackcast {

struct Launch {
  std::string arguments;              // one a line, joined by backslashes, to paste after a command
  std::vector<std::string> warnings;  // of what Megatron-LM has no argument for
};

Launch megatron_arguments(const Scenario& scenario);

}  // namespace rackcast
