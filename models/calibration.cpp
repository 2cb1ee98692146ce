#include "models/calibration.h"

#include <fmt/core.h>

namespace rackcast {
namespace {

std::string stack_key(const Scenario& scenario) { return "stack." + scenario.job.software.preset; }

std::string pair_key(const Scenario& scenario) {
  return fmt::format("on.{}.{}", scenario.cluster.gpu.architecture, scenario.job.software.preset);
}

// Vision and serving runs say nothing of language training, and are counted apart.
std::string other_key(const Scenario& scenario, Part part) {
  return fmt::format("{}.{}", name_of(scenario.job.workload), scenario.owners[part]);
}

std::vector<std::string> other_unvalidated(const Scenario& scenario,
                                           const std::map<std::string, int, std::less<>>& runs) {
  const Job& job = scenario.job;
  if (job.workload == Workload::kPhases)
    return {"a prediction for phases is as good as their own figures, and its band is a guess"};
  if (job.model.patch_size > 0)
    return {"no measured run trained a ViT, which takes the constants of language models"};
  std::vector<std::string> ways;
  if (!runs.contains(other_key(scenario, Part::kArchitecture))) {
    ways.push_back(fmt::format("no measured {} run used the architecture of the {}",
                               name_of(job.workload), scenario.cluster.gpu.name));
  }
  if (!runs.contains(other_key(scenario, Part::kStack))) {
    ways.push_back(fmt::format("no measured {} run used the stack \"{}\"", name_of(job.workload),
                               job.software.preset));
  }
  const Precision precision = job.inference.precision;
  if (job.serves() && (job.model.latent() || job.parallel.pp * job.parallel.ep > 1 ||
                       precision == Precision::kInt8 || precision == Precision::kInt4)) {
    ways.emplace_back(
        "no measured run served latent attention or integer weights, or used a pipeline or expert "
        "parallelism");
  }
  return ways;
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
  if (scenario.job.workload != Workload::kLanguage) {
    for (const Part part : {Part::kArchitecture, Part::kStack}) ++runs[other_key(scenario, part)];
    return;
  }
  ++runs[scenario.owners[Part::kArchitecture]];
  ++runs[stack_key(scenario)];
  ++runs[pair_key(scenario)];
  if (crosses_fabric(scenario)) ++runs[scenario.owners[Part::kNetwork]];
  most_gpus = std::max(most_gpus, scenario.job.training.gpus);
  longest_sequence = std::max(longest_sequence, scenario.job.training.seq_len);
}

BandKind Calibration::band_kind(const Scenario& scenario) const {
  const Job& job = scenario.job;
  if (job.serves()) return BandKind::kServing;
  if (job.model.convolutional()) return BandKind::kVision;
  if (job.workload != Workload::kLanguage || job.training.lora_rank > 0 || job.parallel.offload)
    return BandKind::kUnmeasuredExperts;  // the widest
  // "other" stands for any stack that the catalog lacks, so its runs say little of the next one.
  const bool measured =
      runs.contains(pair_key(scenario)) && scenario.job.software.preset != "other";
  if (scenario.job.model.experts > 0)
    return measured ? BandKind::kExperts : BandKind::kUnmeasuredExperts;
  return measured ? BandKind::kDense : BandKind::kUnmeasured;
}

std::vector<std::string> Calibration::unvalidated(const Scenario& scenario) const {
  if (scenario.job.workload != Workload::kLanguage) return other_unvalidated(scenario, runs);
  std::vector<std::string> ways;
  const Training& training = scenario.job.training;
  if (training.lora_rank > 0 || scenario.job.parallel.offload)
    ways.emplace_back("no measured run used LoRA or an offloaded optimizer, so the band is wider");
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
