#include "scenario/calibration.h"

#include <fmt/format.h>

#include "text/words.h"
#include "workloads/registry.h"

namespace rackcast {

namespace {

std::string part_key(std::string_view part) { return "layer." + normalized(part); }

std::vector<std::string> unmeasured_parts(const Model& model,
                                          const decltype(Calibration::runs)& runs) {
  std::vector<std::string> parts;
  for (const std::string_view part : unusual_parts(model)) {
    if (!runs.contains(part_key(part))) parts.emplace_back(part);
  }
  return parts;
}

}  // namespace

double BandRule::scale(const RunTraits& traits, double distance) const {
  // No run that was left out lay further than this from the others.
  constexpr double kFurthest = 4;
  return (1 + growth * std::min(distance, kFurthest)) *
         (traits.marks[Mark::kExperts] ? experts : 1) *
         (traits.marks[Mark::kProduction] ? production : 1);
}

Band BandRule::band(const RunTraits& traits, double distance) const {
  const double power = scale(traits, distance);
  return {std::pow(near.low, power), std::pow(near.high, power)};
}

std::string_view root_owner(Part part) {
  constexpr Names<5> kRoots{"architecture.default", "link.scale-up", "link.pcie", "link.network",
                            "stack.default"};
  return kRoots.at(static_cast<std::size_t>(part));
}

std::string_view Calibration::root_of(std::string_view owner) const {
  for (auto parent = like.find(owner); parent != like.end(); parent = like.find(owner)) {
    owner = parent->second;
  }
  return owner;
}

std::string constant_key(std::string_view owner, const Constant& constant) {
  return std::string(owner).append(".").append(constant.name);
}

double Calibration::value(std::string_view owner, const Constant& constant) const {
  for (;;) {
    const std::string key = constant_key(owner, constant);
    for (const auto* values : {&fitted, &estimates}) {
      if (const auto found = values->find(key); found != values->end()) return found->second;
    }
    const auto parent = like.find(owner);
    if (parent == like.end()) break;
    owner = parent->second;
  }
  thread_local Scenario untouched;
  return constant.in(untouched);
}

void Calibration::apply(Scenario& scenario) const {
  for (const Constant& constant : constants())
    constant.in(scenario) = value(scenario.owners[constant.part], constant);
  Stack& stack = scenario.job.stack;
  for (Seconds* time :
       {&stack.launch_time, &stack.collective_launch, &stack.step_overhead,
        &stack.microbatch_overhead, &stack.pipeline_sync, &stack.image_step_overhead})
    *time = *time / scenario.job.software.host_speed;
  scenario.band = bands[band_kind(scenario)];
  scenario.memory_band = memory_band;
  scenario.power_bands = power_bands;
  const std::optional<RunTraits> traits = workload_for(scenario.job).traits(scenario);
  if (traits && precedents && !precedents->empty())
    scenario.band = band_rule.band(*traits, nearest_runs(*precedents, *traits, 1).front().distance);
  // Kernels that no run has are taken to add the error of a stack that none has.
  if (!unmeasured_parts(scenario.job.model, runs).empty()) {
    const Band& more = bands[BandKind::kUnmeasured];
    const auto both = [](double a, double b) {
      return std::exp(std::hypot(std::log(a), std::log(b)));
    };
    scenario.band = {1 / both(scenario.band.low, more.low), both(scenario.band.high, more.high)};
  }
}

void Calibration::count_run(const Scenario& scenario) {
  const RunTally tally = workload_for(scenario.job).tally(scenario);
  for (const std::string& key : tally.keys) ++runs[key];
  for (const std::string_view part : unusual_parts(scenario.job.model)) ++runs[part_key(part)];
  most_gpus = std::max(most_gpus, tally.gpus);
  longest_sequence = std::max(longest_sequence, tally.sequence);
}

BandKind Calibration::band_kind(const Scenario& scenario) const {
  return workload_for(scenario.job).band_kind(scenario, {runs, most_gpus, longest_sequence});
}

std::vector<NearRun> Calibration::nearest(const Scenario& scenario, std::size_t count) const {
  const std::optional<RunTraits> traits = workload_for(scenario.job).traits(scenario);
  return traits && precedents ? nearest_runs(*precedents, *traits, count) : std::vector<NearRun>{};
}

std::vector<std::string> Calibration::unvalidated(const Scenario& scenario) const {
  std::vector<std::string> ways =
      workload_for(scenario.job).unvalidated(scenario, {runs, most_gpus, longest_sequence});
  if (const auto parts = unmeasured_parts(scenario.job.model, runs); !parts.empty()) {
    ways.push_back(
        fmt::format("no measured run has {}; such kernels are estimated, so the band is wider",
                    words::listed(parts, " or ")));
  }
  return ways;
}

}  // namespace rackcast
