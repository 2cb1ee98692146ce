#include "report/html/words.h"

namespace rackcast::html {

Field gpus_of(const Field& run) { return run.view().gpus(run); }

std::string hardware_of(const Field& run) {
  return listed({whole(gpus_of(run)), run["scenario.gpu.name"].text()}, " x ");
}

std::string layout_of(const Field& run) { return run.view().layout(run["layout"]); }

std::string title_or(const Field& run, const std::string& otherwise) {
  const std::string name = run["scenario.name"].text();
  return name.empty() ? otherwise : name;
}

Speed speed_of(const Field& run) { return run.view().speed(run); }

}  // namespace rackcast::html
