#include "workloads/measured_power.h"

#include <fmt/format.h>

#include "models/hardware/power.h"
#include "workloads/registry.h"

namespace rackcast {
namespace {

MeasuredFigure power_figure(Meter meter, std::string_view name, std::string_view heading) {
  const auto predicted = [meter](const Prediction& p) { return p.draw[meter].mid.value; };
  return {name,
          heading,
          [=](const MeasuredRun& run, const Prediction& prediction) -> std::optional<double> {
            const std::optional<double> measured = run.watts[meter];
            if (!measured) return {};
            return predicted(prediction) / *measured - 1;
          },
          name_of(meter),
          Metric::Format::kWatts,
          predicted,
          [meter](const MeasuredRun& run) { return run.watts[meter]; },
          meter != Meter::kNodePeak,
          [meter](const Prediction& p) {
            return std::pair(p.draw[meter].low.value, p.draw[meter].high.value);
          }};
}

// The draw if the same work went this many times as fast. A served model is fitted at the pace that
// was measured, so that an error in its time does not pass for one in its energy.
Watts at_pace(Watts draw, double pace, const Gpu& gpu) {
  const Watts waiting = std::min(gpu.idle_power + link_power(gpu), draw);
  return std::min(waiting + (draw - waiting) * pace, std::max(gpu.limit(), draw));
}

}  // namespace

const std::vector<RunColumn>& power_columns() {
  static const std::vector<RunColumn> kColumns{{"power_limit_w", "gpu.power_limit"}};
  return kColumns;
}

const std::vector<MeasuredFigure>& power_figures() {
  static const std::vector<MeasuredFigure> kFigures{
      power_figure(Meter::kGpu, "gpu_power", "GPU power"),
      power_figure(Meter::kNode, "node_power", "Wall power"),
      power_figure(Meter::kNodePeak, "node_peak", "Wall peak")};
  return kFigures;
}

void read_power(const CsvTable& table, const CsvTable::Row& row, MeasuredRun& run) {
  for (const Meter meter : all_of_enum<Meter>())
    run.watts[meter] = measured_in(table, row, name_of(meter));
}

std::string doubt_of_power(const MeasuredRun& run, const Cluster& cluster) {
  // Estimated: a draw this far outside the idle power and the rating is a slip.
  constexpr double kSlip = 2;
  const Gpu& gpu = cluster.board();
  for (const Meter meter : all_of_enum<Meter>()) {
    const auto [low, high] = meter == Meter::kGpu
                                 ? std::pair(gpu.idle_power, gpu.rated_power)
                                 : std::pair(cluster.node.idle_power, cluster.node.max_power);
    const std::optional<double> watts = run.watts[meter];
    if (!watts || (*watts > low.value / kSlip && *watts < high.value * kSlip)) continue;
    return fmt::format("{} is {:g}, but it is in watts, and one {} draws {:.0f} to {:.0f}",
                       name_of(meter), *watts, meter == Meter::kGpu ? "GPU" : "node", low.value,
                       high.value);
  }
  return "";
}

void predict_power(const Scenario& scenario, const Step& step, Prediction& prediction) {
  const Cluster& cluster = scenario.cluster;
  const WallPower wall(cluster);
  const auto at_wall = [&](Watts gpu) {
    const Band band = wall_band(scenario, gpu);
    const Watts node = wall.working(gpu);
    return DrawBand{node, node * band.low, node * band.high};
  };
  const int ranks = std::min(scenario.job.training.gpus, cluster.node.gpus);
  const Watts mean = step.gpu_mean * cluster.instances;
  const Watts peak = step.power.peak(ranks) / ranks * cluster.instances;
  prediction.draw = {{gpu_band(scenario, mean), at_wall(mean), at_wall(std::max(peak, mean))}};
}

void observe_power(const MeasuredRun& run, const Scenario& scenario, double weight,
                   Observations& out) {
  for (const Meter meter : {Meter::kGpu, Meter::kNode}) {
    const std::optional<double> measured = run.watts[meter];
    if (!measured) continue;
    const std::optional<double> tokens =
        meter == Meter::kGpu ? run.served[Latency::kTokens] : std::nullopt;
    const auto residual = [meter, tokens, watts = Watts{*measured}](const Scenario& s) {
      const Prediction prediction = workload_for(s.job).predict(s, MemoryKind::kReserved);
      const Watts draw = prediction.draw[meter].mid;
      const double pace = tokens ? *tokens / prediction.served[Latency::kTokens] : 1;
      return std::log((pace == 1 ? draw : at_pace(draw, pace, s.cluster.board())) / watts);
    };
    out[Evidence::kPower].push_back({scenario, residual, weight});
  }
}

}  // namespace rackcast
