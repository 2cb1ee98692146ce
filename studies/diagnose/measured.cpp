#include "studies/diagnose/measured.h"

#include <fmt/format.h>

#include <numeric>

#include "models/hardware/wall_power.h"
#include "scenario/catalog.h"
#include "text/figures.h"

namespace rackcast {
namespace {

using importers::GpuTime;
using importers::PowerLog;

// A step stalls if it takes this many medians. Checkpoints and evaluations stall fewer than this
// share.
constexpr double kStall = 1.5;
constexpr double kUsualStalls = 0.1;
// Fewer stalls count too if they add this much to the run, and so does a slowing that lasts.
constexpr double kLastingLoss = 1.2;
constexpr std::size_t kLeastStepsAtEnd = 5;

std::optional<double> profiled_step(const importers::Recordings& files) {
  std::vector<double> all;
  for (const auto& [file, rank] : files.ranks)
    all.insert(all.end(), rank.step_s.begin(), rank.step_s.end());
  return all.empty() ? std::nullopt : std::optional(importers::median_of(all));
}

void judge_stalls(std::span<const double> steps, double median, Measured& measured) {
  const auto stalls = static_cast<double>(
      std::ranges::count_if(steps, [&](double step) { return step > median * kStall; }));
  const auto count = static_cast<double>(steps.size());
  const double mean = std::accumulate(steps.begin(), steps.end(), 0.0) / std::max(count, 1.0);
  const auto judge = [&](double step, std::string_view source) {
    measured.median = measured.step;
    measured.step = Seconds{step};
    measured.step_source = source;
  };
  const std::span<const double> last = steps.last(steps.size() / 4);
  const double lately =
      last.size() < kLeastStepsAtEnd ? 0 : importers::median_of({last.begin(), last.end()});
  if (lately > median * kLastingLoss) {
    judge(lately, "the median of the log's last quarter, since the run has slowed");
  } else if (stalls >= 3 && stalls > kUsualStalls * count) {
    judge(mean,
          "the log's mean, since over a tenth of its steps take 1.5 times the median or more");
  } else if (stalls >= 3 && mean > median * kLastingLoss) {
    judge(mean, "the log's mean, since its stalls add over a fifth to the run");
  }
}

void find_step(Measured& measured, const Job& job) {
  const importers::StepLog& log = measured.log;
  std::vector<double> steps = log.step_s;
  for (const double rate : log.tokens_per_s_per_gpu)
    steps.push_back(job.training.tokens_per_step() / job.training.gpus / rate);
  if (const auto time = importers::median_after_first(steps)) {
    measured.step = Seconds{*time};
    measured.step_source = log.step_s.empty()
                               ? "the log's tokens a second for each GPU, and the scenario's batch"
                               : "the log's median, after its first step";
    judge_stalls(std::span(steps).subspan(1), *time, measured);
    if (steps.size() == 1 && log.format != "Hugging Face") {
      measured.files.issues.push_back(warning("import_guess", "",
                                              "the log times only one step, and a run's first is "
                                              "slow while it warms up; give a longer log"));
    }
  } else if (log.mean_step_s) {
    measured.step = Seconds{*log.mean_step_s};
    measured.step_source = "the whole run's mean, with its first step";
  } else if (const auto profiled = profiled_step(measured.files)) {
    measured.step = Seconds{*profiled};
    measured.step_source = "the median of the profiler's steps, which profiling slows";
  }
}

// A wait before a trace's first kernel, or after its last, is outside its span.
GpuTime with_idle_ends(const importers::RankProfile& rank) {
  GpuTime time = rank.time.value_or(GpuTime{});
  if (rank.step_s.empty()) return time;
  const double ends = std::max(
      importers::median_of(rank.step_s) * static_cast<double>(rank.step_s.size()) - time.span, 0.0);
  for (double* part : {&time.span, &time.idle, &time.long_idle}) *part += ends;
  return time;
}

std::optional<GpuTime> mean_of_ranks(const importers::Recordings& files, bool whole_steps) {
  GpuTime sum;
  int count = 0;
  constexpr std::array kParts{&GpuTime::span, &GpuTime::idle,         &GpuTime::compute,
                              &GpuTime::comm, &GpuTime::exposed_comm, &GpuTime::long_idle};
  for (const auto& [file, rank] : files.ranks) {
    if (!rank.time) continue;
    ++count;
    const GpuTime own = whole_steps ? with_idle_ends(rank) : *rank.time;
    for (const auto part : kParts) sum.*part += own.*part;
  }
  if (count == 0) return std::nullopt;
  for (const auto part : kParts) sum.*part /= count;
  return sum;
}

// Logs of other devices are added at the first's samples, for as long as they all last.
PowerLog summed(Measured& measured) {
  PowerLog all = measured.files.power.front().held;
  for (const auto& [file, log] : std::span(measured.files.power).subspan(1)) {
    const bool timed = !all.time_s.empty() && !log.time_s.empty();
    PowerLog both = all;
    both.time_s.clear();
    both.total_w.clear();
    for (std::size_t i = 0; i < all.total_w.size() && log.of_gpus == all.of_gpus; ++i) {
      const std::size_t at =
          timed ? std::lower_bound(log.time_s.begin(), log.time_s.end(), all.time_s[i]) -
                      log.time_s.begin()
                : i;
      if (at >= log.total_w.size() ||
          (timed && at == 0 && i + 1 < all.time_s.size() && all.time_s[i + 1] < log.time_s[0]))
        continue;
      both.total_w.push_back(all.total_w[i] + log.total_w[at]);
      if (!all.time_s.empty()) both.time_s.push_back(all.time_s[i]);
    }
    if (both.total_w.empty()) {
      measured.files.issues.push_back(
          warning("log_differs", "",
                  file + ": it is of another time, or of other kinds of device, than the first "
                         "power log, and is left out"));
      continue;
    }
    both.devices += log.devices;
    if (log.limit_w) both.limit_w = std::min(*log.limit_w, both.limit_w.value_or(INFINITY));
    all = std::move(both);
  }
  return all;
}

// A table's device is a GPU, a node or the whole job: whichever could draw that.
void find_scope(const PowerLog& log, const Scenario& scenario, MeasuredPower& power) {
  const Cluster& cluster = scenario.cluster;
  const std::size_t edge = log.total_w.size() / 10;
  const Watts each{std::accumulate(log.total_w.begin() + edge, log.total_w.end() - edge, 0.0) /
                   static_cast<double>(log.total_w.size() - 2 * edge) / log.devices};
  const WallPower wall(cluster);
  const int nodes = ceil_div(scenario.job.training.gpus, cluster.node.gpus);
  const bool of_gpu =
      log.of_gpus || (log.format != "MLPerf" && each < cluster.board().rated_power * 1.2);
  const bool of_job = each > cluster.node.max_power * 1.2;
  power.scope = of_gpu ? "gpu" : of_job ? "job" : "node";
  power.per_gpu = of_gpu ? each
                         : std::max((each / (of_job ? nodes : 1) - wall.working({})) /
                                        (wall.gain() * cluster.node.gpus),
                                    Watts{});
}

MeasuredPower power_of(const PowerLog& log, const Scenario& scenario) {
  const std::vector<double>& watts = log.total_w;
  MeasuredPower power{.devices = log.devices,
                      .samples = watts.size(),
                      .mean = Watts{std::accumulate(watts.begin(), watts.end(), 0.0) /
                                    static_cast<double>(watts.size())},
                      .median = Watts{importers::median_of(watts)},
                      .least = Watts{*std::min_element(watts.begin(), watts.end())},
                      .most = Watts{*std::max_element(watts.begin(), watts.end())}};
  Joules energy;
  for (std::size_t i = 1; i < watts.size(); ++i) {
    power.largest_change = std::max(power.largest_change, Watts{std::abs(watts[i] - watts[i - 1])});
    if (!log.time_s.empty())
      energy += Watts{(watts[i] + watts[i - 1]) / 2} * Seconds{log.time_s[i] - log.time_s[i - 1]};
  }
  if (!log.time_s.empty()) {
    power.span = Seconds{log.time_s.back() - log.time_s.front()};
    power.energy = energy;
  }
  if (log.limit_w) power.limit = Watts{*log.limit_w};
  find_scope(log, scenario, power);
  return power;
}

void find_mismatches(Measured& measured, const Scenario& scenario) {
  const Job& job = scenario.job;
  const auto differs = [&](const std::string& file, std::string_view what,
                           const std::string& recorded, const std::string& own) {
    const std::string text =
        fmt::format("its {} is {}, and the scenario's is {}", what, recorded, own);
    if (recorded == own ||
        std::count(measured.mismatches.begin(), measured.mismatches.end(), text) > 0)
      return;
    measured.mismatches.push_back(text);
    measured.files.issues.push_back(warning("log_differs", "", fmt::format("{}: {}", file, text)));
  };
  for (const auto& [file, log] : measured.files.logs) {
    for (const auto& [key, what, own] :
         {std::tuple{"gpus", "count of GPUs", job.training.gpus},
          {"global_batch", "global batch", job.training.global_batch},
          {"seq_len", "sequence length", job.training.seq_len},
          {"layers", "count of layers", job.model.layers},
          {"hidden", "hidden size", job.model.hidden},
          {"tp", "TP", job.parallel.tp},
          {"pp", "PP", job.parallel.pp}}) {
      if (log.shape.contains(key))
        differs(file, what, figure::whole(log.shape.at(key)), figure::whole(own));
    }
  }
  const CatalogEntry* stated = find_in_catalog(CatalogKind::kGpu, scenario.cluster.gpu.preset);
  for (const auto& [file, rank] : measured.files.ranks) {
    if (rank.world_size)
      differs(file, "count of GPUs", figure::whole(*rank.world_size),
              figure::whole(job.training.gpus));
    const CatalogEntry* profiled = find_in_catalog(CatalogKind::kGpu, rank.gpu);
    if (profiled != nullptr && stated != nullptr &&
        profiled->figures.text("gpu.architecture") != stated->figures.text("gpu.architecture"))
      differs(file, "GPU", rank.gpu, scenario.cluster.gpu.name);
  }
}

}  // namespace

Measured measure(importers::Recordings files, const Scenario& scenario) {
  Measured measured{std::move(files)};
  std::set<importers::LogSign> signs;
  for (const auto& [file, log] : measured.files.logs) {
    signs.insert(log.signs.begin(), log.signs.end());
    if (!measured.log.has_steps()) {
      measured.log = log;
    } else if (log.has_steps()) {
      measured.files.issues.push_back(warning(
          "import_guess", "", file + ": an earlier log gives the steps, so its own are not read"));
    }
  }
  measured.log.signs = signs;
  for (const auto& [file, log] : measured.files.logs)
    measured.log.shape.insert(log.shape.begin(), log.shape.end());
  find_step(measured, scenario.job);
  std::ranges::stable_sort(measured.files.ranks, {}, [](const auto& one) { return one.held.rank; });
  measured.trace = mean_of_ranks(measured.files, false);
  const std::optional<double> profiled = profiled_step(measured.files);
  if (profiled && measured.step > Seconds{*profiled * kStall}) {
    measured.files.issues.push_back(
        warning("log_differs", "",
                fmt::format("the profiled steps take {}, and the log's {}, so the trace does not "
                            "show what slows them and is not weighed",
                            figure::of(Seconds{*profiled}),
                            figure::of(measured.step.value_or(Seconds{})))));
  } else {
    measured.whole_steps = mean_of_ranks(measured.files, true);
  }
  if (!measured.files.power.empty()) measured.power = power_of(summed(measured), scenario);
  find_mismatches(measured, scenario);
  return measured;
}

}  // namespace rackcast
