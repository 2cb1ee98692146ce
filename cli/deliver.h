// From an answer to the streams and the files that the arguments name.
#pragma once

#include "cli/commands.h"
#include "io/answers.h"

namespace rackcast::cli {

// Fails before any long work if a file could not be written, or is one of `inputs`.
void check_outputs(const Arguments& arguments, const std::vector<std::string>& inputs);

// Returns the exit status.
int deliver(const Arguments& arguments, const Answer& answer);

}  // namespace rackcast::cli
