// The process's own streams and limits.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "sim/units.h"

namespace rackcast::cli {

// To standard output. Throws InputError if it is closed or full.
void print(std::string_view text);
bool output_is_terminal();
// To standard error.
void complain(std::string_view text);
void warn(const std::vector<std::string>& warnings);

// A progress line on standard error, if that is a terminal and the work takes over half a second.
class ProgressLine {
 public:
  ProgressLine() = default;
  ~ProgressLine() { clear(); }
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;

  void show(std::string_view doing, double share_done);
  void clear();

 private:
  std::chrono::steady_clock::time_point next_ =
      std::chrono::steady_clock::now() + std::chrono::milliseconds(500);
  bool shown_ = false;
};

}  // namespace rackcast::cli
