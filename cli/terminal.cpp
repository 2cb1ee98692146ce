#include "cli/terminal.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <limits>

#include "text/diagnostic.h"

namespace rackcast::cli {

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0)
    return;
  throw InputError(
      fmt::format("cannot write to standard output: {}", std::strerror(errno)),
      "check that the disk has room, and that the program it is piped to reads it all");
}

bool output_is_terminal() { return isatty(STDOUT_FILENO) != 0; }

void complain(std::string_view text) {
  static_cast<void>(std::fwrite(text.data(), 1, text.size(), stderr));
}

void warn(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings)
    complain(fmt::format("warning: {}\n", printable(warning)));
}

void ProgressLine::show(std::string_view doing, double share_done) {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_ || isatty(STDERR_FILENO) == 0) return;
  next_ = now + std::chrono::milliseconds(100);
  shown_ = true;
  constexpr int kWidth = 30;
  complain(fmt::format("\r\x1b[K[{:<{}}] {:3.0f}% {}",
                       std::string(static_cast<std::size_t>(share_done * kWidth), '#'), kWidth,
                       100 * share_done, printable(doing)));
}

void ProgressLine::clear() {
  if (shown_) complain("\r\x1b[K");
  shown_ = false;
}

}  // namespace rackcast::cli
