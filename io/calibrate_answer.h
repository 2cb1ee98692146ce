// The question `calibrate`, from a scenario and its measurements to all that can be shown.
#pragma once

#include "io/document.h"
#include "studies/work.h"

namespace rackcast {

struct CalibrateAnswer {
  std::string toml;  // the calibration file
  std::string text;
  std::string json;
  std::vector<std::string> warnings;
};

// Each file is a table of runs, or the output of nccl-tests; `scenario` gives what they leave out.
// Writes nothing. Throws InputError.
CalibrateAnswer calibrate_answer(const Document& scenario, const std::vector<std::string>& files,
                                 int jobs = 0, const decltype(Work::progress)& progress = {});

}  // namespace rackcast
