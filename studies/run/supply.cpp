#include "studies/run/supply.h"

#include <fmt/format.h>

#include <map>

#include "models/facility/power_caps.h"
#include "models/hardware/wall_power.h"
#include "studies/run/site_draw.h"
#include "text/figures.h"
#include "workloads/registry.h"

namespace rackcast {
namespace {

// Copies of a job start, save and fail one at a time. A service's replicas may start together.
double apart(const Scenario& scenario) {
  return workload_for(scenario.job).is_service() ? 1 : scenario.job.training.copies;
}

// At the wall, before any stored energy.
std::vector<Swing> raw_swings(const Scenario& scenario, const Step& step, const Site& site,
                              const JobDraw& job, Watts floor) {
  const Cluster& cluster = scenario.cluster;
  const Watts idle = cluster.board().idle_power;
  const WallPower wall(cluster);
  const MeteredCurve curve(whole_step(job, step.time), step.time);
  const Watts waking =
      (wall.working(idle) - cluster.node.idle_power) * (1.0 * job.ranks / cluster.node.gpus);
  const bool is_service = workload_for(scenario.job).is_service();
  std::map<Seconds, Watts> highest;
  for (const Seconds window : {kBriefWindow, kMeterWindow, kRampWindow})
    highest[window] = curve.highest(window);
  std::vector<Swing> swings;
  for (const SwingEvent event : all_of_enum<SwingEvent>()) {
    if (is_service && event != SwingEvent::kStep && event != SwingEvent::kStart) continue;
    for (const Seconds window : {kBriefWindow, kMeterWindow, kRampWindow}) {
      if (event == SwingEvent::kStep) {
        swings.push_back({event, window, curve.largest_change(window) * wall.gain()});
        continue;
      }
      // A GPU with a floor is ramped up to it, and down from it, as slowly as the site wants.
      const Watts fall =
          std::max(highest[window] - std::max(idle, floor) * job.ranks, Watts{}) * wall.gain();
      const Watts change = event == SwingEvent::kCheckpoint
                               ? fall * std::min(site.checkpoint.stall / window, 1.0)
                               : fall + waking;
      swings.push_back({event, window, change / apart(scenario)});
    }
  }
  return swings;
}

// The speed with one of the GPU's limits at `low`, over that with it at `high`.
double relative_speed(const Scenario& scenario, Watts Gpu::*limit, Watts low, Watts high) {
  const auto time_at = [&](Watts value) {
    Cluster cluster = without_faults(scenario.cluster);
    set_limit(cluster, limit, value);
    return workload_for(scenario.job).work_time(scenario.job, cluster, Engine::kFolded);
  };
  return low < high ? std::min(time_at(high) / time_at(low), 1.0) : 1;
}

}  // namespace

Watts Supply::swing(SwingEvent event, Seconds window) const {
  for (const Swing& swing : swings) {
    if (swing.event == event && swing.window == window) return swing.change;
  }
  return {};
}

RampRate Supply::ramp() const {
  Watts most;
  for (const SwingEvent event : all_of_enum<SwingEvent>())
    most = std::max(most, swing(event, kRampWindow));
  return most / kRampWindow;
}

Supply swings_of(const Scenario& scenario, const Step& step, const Site& site) {
  const Watts floor = power_floor(scenario.cluster);
  const SiteDraw bare(scenario, step, {});
  Supply supply{raw_swings(scenario, step, site, bare.job(), {})};
  std::vector<Swing> floored = supply.swings;
  if (floor > scenario.cluster.board().idle_power) {
    const SiteDraw held(scenario, step, floor);
    floored = raw_swings(scenario, step, site, held.job(), floor);
    supply.floor_added = (held.job().gpu_mean - bare.job().gpu_mean) * bare.job().ranks *
                         WallPower(scenario.cluster).gain();
  }
  // A store can move at most all its energy from one window into the next.
  const Joules stored = scenario.cluster.board().stored_energy * bare.job().ranks;
  for (std::size_t i = 0; i < floored.size(); ++i) {
    Swing& swing = supply.swings[i];
    const double jobs = swing.event == SwingEvent::kStep ? 1 : apart(scenario);
    swing.unsmoothed = swing.change;
    swing.change = std::max(floored[i].change - stored / jobs / swing.window, Watts{});
  }
  return supply;
}

Supply supply_of(const Scenario& scenario, const Step& step, const Site& site) {
  Supply supply = swings_of(scenario, step, site);
  const Gpu& gpu = scenario.cluster.board();
  if (scenario.facility.provision == Provision::kPeak)
    supply.cap_speed =
        relative_speed(scenario, &Gpu::power_limit, gpu.power_limit, gpu.rated_power);
  const Watts cap = feed_lost_cap(scenario.cluster, scenario.facility.redundancy);
  supply.feed_lost_speed =
      cap > Watts{} ? relative_speed(scenario, &Gpu::supply_limit, cap, gpu.power_limit) : 0;
  return supply;
}

Issues check_ramp(const Scenario& scenario, const Supply& supply) {
  const RampRate limit = scenario.facility.electrical.ramp_limit;
  if (limit <= RampRate{} || supply.ramp() <= limit) return {};
  return {warning(
      "ramp_limit", "electrical.ramp_limit",
      fmt::format("the load changes by {} in a minute, and the utility allows {} a minute",
                  figure::of(supply.ramp() * kRampWindow), figure::of(limit * kRampWindow)))};
}

}  // namespace rackcast
