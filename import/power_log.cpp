#include "import/power_log.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "text/cells.h"
#include "text/limits.h"
#include "text/lines.h"
#include "text/numerals.h"
#include "text/quantity.h"
#include "text/unicode.h"

namespace rackcast::importers {
namespace {

constexpr int kMostLinesBeforeHeading = 20;
constexpr int kMostGpusOfHost = 72;
// nvidia-smi's rows come in bursts, whose gaps are at least this many times those inside one.
constexpr double kLeastBurstGap = 3;

// What a unit in a cell multiplies by; NaN for one of something else.
double watts_per(std::string_view unit) { return unit == "w" ? 1 : unit == "kw" ? 1e3 : NAN; }
double seconds_per(std::string_view unit) { return unit == "s" ? 1 : unit == "ms" ? 1e-3 : NAN; }

// The heading that nvidia-smi would print over a row of its `noheader` form. Empty if it is none.
std::string heading_over(std::string_view row) {
  std::vector<std::string> names;
  const auto add = [&](std::string_view name) {
    const bool first = std::find(names.begin(), names.end(), name) == names.end();
    if (first) names.emplace_back(name);
    return first;
  };
  for (const std::string_view word : words_of(row.substr(0, kMostRows), ",")) {
    const std::string_view cell = trimmed(word);
    const bool watts = cell.size() > 5 && cell.ends_with(" W") && cell[cell.size() - 5] == '.' &&
                       number_of(cell.substr(0, cell.size() - 2));
    if (!(moment_of(cell) && add("timestamp")) && !(cell.starts_with("GPU-") && add("uuid")) &&
        !(is_digits(cell) && cell.size() < 3 && names.size() < 2 && add("index")) &&
        !(watts && add("power.draw")))
      names.emplace_back("other");
  }
  return add("power.draw") ? "" : fmt::format("{}", fmt::join(names, ", "));
}

std::optional<double> field_of(std::string_view line, std::string_view key) {
  const std::size_t at = line.find(key);
  if (at == line.npos) return std::nullopt;
  const std::vector<std::string_view> rest = words_of(line.substr(at + key.size(), 64), " :,}");
  return rest.empty() ? std::nullopt : number_of(rest.front());
}

}  // namespace

// In `unit`, unless the cell has its own.
std::optional<double> PowerLogLines::number_in(std::string_view cell, double unit,
                                               double (*per)(std::string_view)) {
  if (mark_.is_point() || is_digits(cell)) {
    if (const std::optional<double> plain = number_of(cell)) return *plain * unit;
  }
  const Numeral numeral = read_numeral(clipped(cell, 64));
  const double scale = numeral.rest.empty() ? unit : per(lowered(numeral.rest));
  if (std::isnan(numeral.value * scale)) return std::nullopt;
  return mark_.read(numeral, delimiter_) * scale;
}

void PowerLogLines::add(std::optional<double> time, std::string_view device, double watts) {
  if (!(watts >= 0 && watts < 1e10))
    throw BadValue{fmt::format("no device draws {:g} W", watts), "mend this line, or remove it"};
  if (readings_.size() == kMostPowerReadings || devices_.size() > kMostRows) {
    throw BadValue{fmt::format("the log has more than {} readings, or {} devices",
                               kMostPowerReadings, kMostRows),
                   "give a part of it, such as ten minutes of steady steps"};
  }
  timed_ = timed_ && time;
  const int id = device.empty()
                     ? -1
                     : devices_.try_emplace(std::string(device), devices_.size()).first->second;
  readings_.push_back({time.value_or(0), id, static_cast<float>(watts)});
}

// Where a table names columns of power, those are read. Otherwise each but the time is a device.
bool PowerLogLines::read_heading(std::string_view line) {
  const auto count = [&](char mark) { return std::count(line.begin(), line.end(), mark); };
  if (count('"') % 2 != 0) return false;
  delimiter_ = std::max({',', ';', '\t'}, [&](char a, char b) { return count(a) < count(b); });
  split_cells(line, delimiter_, cells_);
  time_column_.reset();
  limit_column_.reset();
  device_columns_.clear();
  std::vector<std::pair<std::size_t, double>> named;
  std::vector<std::pair<std::size_t, double>> others;
  const bool smi = contains(line, "power.draw");
  for (std::size_t i = 0; i < std::min(cells_.size(), kMostRows); ++i) {
    const std::string name = normalized(cells_[i]);
    const std::string lower = lowered(cells_[i]);
    const double unit = name.ends_with("kw") ? 1e3 : 1;
    if (!time_column_ && goes_by(name,
                                 "time times timems timestamp timestamps timestampms t seconds "
                                 "date datetime elapsed elapseds")) {
      time_column_ = i;
      time_unit_ = name.ends_with("ms") ? 1e-3 : 1;
    } else if (goes_by(name,
                       "index uuid gpuuuid pcibusid gpubusid serial gpu gpuid gpuindex device node "
                       "host hostname")) {
      device_columns_.push_back(i);
    } else if (contains(name, "limit")) {
      if (goes_by(name, "powerlimitw enforcedpowerlimitw powerlimit enforcedpowerlimit"))
        limit_column_ = i;
    } else if (smi ? name.starts_with("powerdraw") && named.empty()
                   : contains(name, "power") || contains(name, "watt") || unit > 1 ||
                         lower.ends_with("_w") || lower.ends_with("(w)") ||
                         lower.ends_with("[w]")) {
      named.emplace_back(i, unit);
    } else if (name.find_first_of("0123456789") != name.npos) {
      others.emplace_back(i, unit);
    }
  }
  watt_columns_ = named.empty() ? others : named;
  if (watt_columns_.empty() || !(smi || time_column_)) return false;
  const auto is_total = [&](const auto& column) {
    return normalized(cells_[column.first]).starts_with("total");
  };
  if (!std::all_of(watt_columns_.begin(), watt_columns_.end(), is_total))
    std::erase_if(watt_columns_, is_total);
  log_.format = smi ? "nvidia-smi" : "table";
  log_.of_gpus = smi || contains(line, "DCGM_FI");
  width_ = cells_.size();
  return true;
}

void PowerLogLines::read_row(std::string_view line) {
  split_cells(line, delimiter_, cells_);
  if (cells_.size() < width_) return void(++skipped_);
  std::optional<double> time;
  if (time_column_) {
    const std::string_view cell = cells_[*time_column_];
    time = moment_of(cell);
    if (!time) time = number_in(cell, time_unit_, seconds_per);
    if (!time)
      throw BadValue{fmt::format("\"{}\" is not a time", clipped(cell, 60)),
                     "write seconds, or a time such as 2025/07/27 02:01:29.187"};
  }
  double sum = 0;
  bool whole = true;
  for (const auto& [column, unit] : watt_columns_) {
    const std::optional<double> watts = number_in(cells_[column], unit, watts_per);
    // The rows before a column's first reading lack it.
    if (watts && filled_.insert(column).second)
      skipped_ += static_cast<int>(std::exchange(readings_, {}).size());
    whole = whole && (watts || !filled_.contains(column));
    sum += watts.value_or(0);
  }
  if (!whole || filled_.empty()) return void(++skipped_);
  std::string device(log_.format == "table" ? "*" : "");
  for (const std::size_t column : device_columns_) device.append(cells_[column]).append("/");
  add(time, device, sum);
  if (const auto limit =
          limit_column_ ? number_in(cells_[*limit_column_], 1, watts_per) : std::nullopt;
      limit > 0)
    log_.limit_w = std::min(log_.limit_w.value_or(INFINITY), limit.value_or(0));
}

// "#Entity POWER TMPTR", and then "GPU 0 688.4 71": its columns are counted from the right.
void PowerLogLines::read_dmon(std::string_view line) {
  const std::vector<std::string_view> words = words_of(line);
  if (contains(line, "Entity")) {
    const auto power = std::find(words.begin(), words.end(), "POWER");
    width_ = words.end() - power;
    log_.format = "DCGM";
    return;
  }
  const auto gpu = std::find(words.begin(), words.end(), "GPU");
  if (width_ == 0 || words.end() - gpu < static_cast<std::ptrdiff_t>(width_) + 2) return;
  const std::optional<double> watts = number_of(words[words.size() - width_]);
  watts ? add({}, gpu[1], *watts) : void(++skipped_);
}

// "# gpu pwr gtemp", perhaps after a date and a time; and then "0 688 71".
void PowerLogLines::read_smi_dmon(std::string_view line) {
  const std::vector<std::string_view> words = words_of(line, " \t#");
  const auto power = std::find(words.begin(), words.end(), "pwr");
  if (power != words.end()) width_ = power - words.begin();
  log_.format = "dmon";
  if (line.starts_with('#')) return;
  const std::optional<double> watts =
      width_ > 0 && words.size() > width_ ? number_of(words[width_]) : std::nullopt;
  watts ? add({}, words[width_ - 1], *watts) : void(++skipped_);
}

void PowerLogLines::read(std::string_view line) {
  line = trimmed(line);
  if (line.find_first_not_of(",; \t") == line.npos || line == heading_) return;
  if (!heading_.empty()) return is_remark(line, delimiter_, width_) ? void() : read_row(line);
  if (contains(line, "\"power_reading\"")) {
    log_.format = "MLPerf";
    const std::optional<double> watts = field_of(line, "\"value\"");
    const std::optional<double> ms = field_of(line, "\"time_ms\"");
    watts&& ms&& line.ends_with('}') ? add(*ms / 1e3, "node", *watts) : void(++skipped_);
  } else if (line.starts_with("DCGM_FI_DEV_POWER_USAGE{")) {
    log_.format = "DCGM";
    const std::vector<std::string_view> rest = words_of(line.substr(line.rfind('}') + 1));
    const std::optional<double> watts = rest.empty() ? std::nullopt : number_of(rest.front());
    watts ? add({}, line.substr(0, line.rfind('}')), *watts) : void(++skipped_);
  } else if (log_.format == "dmon" ||
             (line.starts_with('#') && contains(line, " gpu ") && contains(line, " pwr"))) {
    read_smi_dmon(line);
  } else if (log_.format == "DCGM" || (contains(line, "Entity") && contains(line, "POWER"))) {
    read_dmon(line);
  } else if (lines_before_heading_++ < kMostLinesBeforeHeading) {
    if (const std::string implied = heading_over(line); !implied.empty() && read_heading(implied)) {
      heading_ = implied;
      log_.doubts.push_back(
          fmt::format("it has no heading, so its columns are taken to be {}", implied));
      read_row(line);
    } else if (read_heading(line)) {
      heading_ = line;
    }
  }
}

// With no index, the count of rows after which the clock always jumps.
int PowerLogLines::devices_by_rhythm() const {
  int best = 1;
  double clearest = kLeastBurstGap;
  const int rows = static_cast<int>(std::min<std::size_t>(readings_.size(), kMostRows));
  for (int count = 2; timed_ && count <= std::min(kMostGpusOfHost, rows - 1); ++count) {
    std::array<double, 2> gaps{};
    for (int row = 1; row < rows; ++row)
      gaps.at(row % count == 0 ? 1 : 0) += readings_[row].time - readings_[row - 1].time;
    const int bursts = (rows - 1) / count;
    const double contrast = gaps[1] / bursts / (gaps[0] / (rows - 1 - bursts) + 1e-6);
    if (contrast <= clearest) continue;
    best = count;
    clearest = contrast;
  }
  return best;
}

// A sample ends when a device comes again. One that it lacks keeps its last reading.
PowerLog PowerLogLines::log() && {
  if (readings_.empty()) return {};
  log_.of_gpus = log_.of_gpus || log_.format == "DCGM" || log_.format == "dmon";
  int count = static_cast<int>(devices_.size());
  if (count == 0) {
    count = devices_by_rhythm();
    for (int row = 0; Reading & reading : readings_) reading.device = row++ % count;
    log_.doubts.push_back(
        fmt::format("it has no column index, so each {} rows are taken to be one sample", count));
  }
  if (count > 1 && timed_ && readings_[0].device == readings_[1].device)
    std::stable_sort(readings_.begin(), readings_.end(),
                     [](const Reading& a, const Reading& b) { return a.time < b.time; });
  std::vector<double> last(count, -1);
  std::vector<std::size_t> seen_in(count, 0);
  double sum = 0;
  int known = 0;
  std::size_t sample = 1;
  for (std::size_t i = 0, first = 0; i < readings_.size(); ++i) {
    const auto& [time, device, watts] = readings_[i];
    known += last[device] < 0 ? 1 : 0;
    sum += watts - std::max<double>(std::exchange(last[device], watts), 0);
    seen_in[device] = sample;
    if (i + 1 < readings_.size() && seen_in[readings_[i + 1].device] != sample) continue;
    if (known == count) log_.total_w.push_back(std::max(sum, 0.0));
    if (known == count && timed_) log_.time_s.push_back(readings_[first].time);
    first = i + 1;
    ++sample;
  }
  log_.devices = count * static_cast<int>(std::max<std::size_t>(filled_.size(), 1));
  if (!heading_.empty() && filled_.size() < watt_columns_.size())
    log_.doubts.push_back(fmt::format("{} of its columns hold no reading, and are left out",
                                      watt_columns_.size() - filled_.size()));
  if (const std::optional<std::string> guess = mark_.doubt()) log_.doubts.push_back(*guess);
  if (skipped_ > 0)
    log_.doubts.push_back(
        fmt::format("{} of its rows lack a reading, or are cut short, and are left out", skipped_));
  return std::move(log_);
}

}  // namespace rackcast::importers
