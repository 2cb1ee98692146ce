// A scenario to start from. It is simulated before it is given, so that it is known to run.
#pragma once

#include "sim/work.h"
#include "text/document.h"

namespace rackcast {

// Whatever is left out is chosen. An entry's place is where an error in it is reported.
struct StarterChoice {
  std::optional<Entry> model = {};  // of the catalog, a file in its form, or a Hugging Face config
  std::optional<Entry> node = {};   // or a GPU
  int gpus = 0;
  int nodes = 0;  // in place of `gpus`
};

struct Starter {
  std::string toml;
  std::vector<std::string> warnings = {};
  std::string obstacle = {};  // if no way of training the model works on those GPUs
};

// These throw InputError.
Starter starter_for(const StarterChoice& choice, const Work& work);

// The scenario of some KEY=VALUE alone. What it needs and they leave out is a starter's, and
// `warnings` says so.
Document typed_document(const std::vector<std::string>& overrides,
                        std::vector<std::string>& warnings);

}  // namespace rackcast
