#include "import/recordings.h"

#include <fmt/format.h>

#include <utility>

#include "text/limits.h"
#include "text/line_reader.h"
#include "text/lines.h"
#include "text/quantity.h"

namespace rackcast::importers {
namespace {

void warn_cut_short(const std::string& file, Recordings& all) {
  all.issues.push_back(
      warning("cut_short", "",
              file + ": it is cut short or damaged, so only what comes before that is read"));
}

bool add_trace(const std::string& file, const std::function<std::string_view()>& next,
               Recordings& all) {
  try {
    const RankProfile& profile =
        all.ranks.emplace_back(Recorded<RankProfile>{file, read_profiler_trace(next)}).held;
    if (profile.cut_short) warn_cut_short(file, all);
    if (!profile.time)
      all.issues.push_back(
          warning("import_guess", "",
                  file + ": it has no event of a GPU; profile with ProfilerActivity.CUDA"));
    return true;
  } catch (const BadValue& bad) {
    throw InputError(fmt::format("cannot read {}: {}", file, bad.complaint), bad.remedy);
  }
}

// One log may have both steps and power.
class LogLines {
 public:
  explicit LogLines(std::string file) : file_(std::move(file)) {}

  void read(std::string_view line, int number) {
    steps_.read(line);
    try {
      if (!bad_) power_.read(line);
    } catch (const BadValue& bad) {
      bad_ = InputError(bad.complaint, bad.remedy, place_of_line(file_, number, line));
    }
  }

  bool add_to(Recordings& all) && {
    StepLog log = std::move(steps_).log();
    if (bad_ && !log.has_steps()) throw InputError(*bad_);
    PowerLog power = bad_ ? PowerLog{} : std::move(power_).log();
    const bool logged = log.has_steps() || !log.signs.empty();
    const bool metered = !power.total_w.empty();
    for (const std::string& doubt : power.doubts)
      all.issues.push_back(warning("import_guess", "", file_ + ": " + doubt));
    if (logged) all.logs.push_back({file_, std::move(log)});
    if (metered) all.power.push_back({file_, std::move(power)});
    return logged || metered;
  }

 private:
  std::string file_;
  StepLogLines steps_;
  PowerLogLines power_;
  std::optional<InputError> bad_;
};

}  // namespace

bool Recordings::add(const std::filesystem::path& path) {
  ByteStream bytes(path, {}, kLargestRecording);
  if (is_profiler_trace(bytes.peek()))
    return add_trace(
        path.string(), [&] { return bytes.next(); }, *this);
  LineReader reader(std::move(bytes), kLongestTraceToken);
  LogLines lines(path.string());
  while (const std::optional<std::string_view> line = reader.next()) {
    if (reader.number() > kMostJobTraceLines)
      throw InputError(fmt::format("{} has more than {} lines", path.string(), kMostJobTraceLines),
                       "give a part of it");
    lines.read(*line, reader.number());
  }
  if (reader.cut_short()) warn_cut_short(path.string(), *this);
  return std::move(lines).add_to(*this);
}

bool Recordings::add_text(const Source& source) {
  std::string_view left = source.text;
  if (is_profiler_trace(left))
    return add_trace(
        source.name, [&] { return std::exchange(left, {}); }, *this);
  LogLines lines(source.name);
  for_each_line(left, [&](const std::string& line, int number) { lines.read(line, number); });
  return std::move(lines).add_to(*this);
}

}  // namespace rackcast::importers
