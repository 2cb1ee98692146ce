#include "models/calibration.h"

#include <fmt/core.h>

namespace rackcast {
namespace {

std::string stack_key(const Scenario& scenario) { return "stack." + scenario.job.software.preset; }

std::string pair_key(const Scenario& scenario) {
  return fmt::format("on.{}.{}", scenario.cluster.gpu.architecture, scenario.job.software.preset);
}

bool crosses_fabric(const Scenario& scenario) {
  return scenario.job.training.gpus > scenario.cluster.node.island();
}

}  // namespace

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
  Scenario untouched;
  return constant.in(untouched);
}

void Calibration::apply(Scenario& scenario) const {
  for (const Constant& constant : constants()) {
    constant.in(scenario) = value(scenario.owners[constant.part], constant);
  }
  scenario.band = bands[band_kind(scenario)];
}

void Calibration::count_run(const Scenario& scenario) {
  ++runs[scenario.owners[Part::kArchitecture]];
  ++runs[stack_key(scenario)];
  ++runs[pair_key(scenario)];
  if (crosses_fabric(scenario)) ++runs[scenario.owners[Part::kNetwork]];
  most_gpus = std::max(most_gpus, scenario.job.training.gpus);
  longest_sequence = std::max(longest_sequence, scenario.job.training.seq_len);
}

BandKind Calibration::band_kind(const Scenario& scenario) const {
  // "other" stands for any stack that the catalog lacks, so its runs say little of the next one.
  const bool measured =
      runs.contains(pair_key(scenario)) && scenario.job.software.preset != "other";
  if (scenario.job.model.experts > 0)
    return measured ? BandKind::kExperts : BandKind::kUnmeasuredExperts;
  return measured ? BandKind::kDense : BandKind::kUnmeasured;
}

std::vector<std::string> Calibration::unvalidated(const Scenario& scenario) const {
  std::vector<std::string> ways;
  const Training& training = scenario.job.training;
  if (!runs.contains(scenario.owners[Part::kArchitecture])) {
    ways.push_back(
        fmt::format("no measured run used the architecture of the {}, so the band is wider",
                    scenario.cluster.gpu.name));
  }
  if (!runs.contains(stack_key(scenario)) || scenario.job.software.preset == "other") {
    ways.push_back(fmt::format(
        "the stack \"{}\" takes typical constants, not measured ones, so the band is wider",
        scenario.job.software.preset));
  }
  if (crosses_fabric(scenario) && !runs.contains(scenario.owners[Part::kNetwork])) {
    ways.push_back(fmt::format("no measured run used a fabric of kind \"{}\"",
                               name_of(scenario.cluster.fabric.kind)));
  }
  if (training.gpus > most_gpus) {
    ways.push_back(fmt::format("the largest measured run had {} GPUs, and this job has {}",
                               most_gpus, training.gpus));
  }
  if (training.seq_len > longest_sequence) {
    ways.push_back(fmt::format("the longest measured sequence had {} tokens, and this job's has {}",
                               longest_sequence, training.seq_len));
  }
  return ways;
}

}  // namespace rackcast
