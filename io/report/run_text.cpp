#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "io/report/figures.h"
#include "io/report/records.h"
#include "io/report/text.h"
#include "io/scenario/settings.h"
#include "studies/merit.h"

namespace rackcast {
namespace {

using figure::counted;
using figure::label;
using figure::of;
using figure::percent;
using figure::plain;
using figure::Rows;
using figure::whole;
using fmt::format;

// A resource that gives less than this when doubled is not worth a mention on the first screen.
constexpr double kNotableSpeedup = 1.02;
constexpr double kNotableHoldback = 0.005;
constexpr int kBarWidth = 30;

constexpr Names<8> kResourceLabels{"GPU FLOP/s", "memory bandwidth", "scale-up bandwidth",
                                   "NIC speed",  "fabric core",      "storage",
                                   "host speed", "power limit"};
constexpr Names<13> kActivityLabels{"compute",
                                    "recomputation",
                                    "optimizer",
                                    "waiting for the host",
                                    "tensor-parallel traffic",
                                    "context-parallel traffic",
                                    "expert-parallel traffic",
                                    "data-parallel traffic",
                                    "pipeline traffic",
                                    "the host and its copies",
                                    "bubble and other waits",
                                    "waiting for input",
                                    "halos and collectives"};
constexpr Names<6> kTierLabels{"scale-up",      "PCIe",          "NIC",
                               "leaf to spine", "spine to core", "between sites"};

void append(Rows& rows, const Rows& more) { rows.insert(rows.end(), more.begin(), more.end()); }

std::string heading(const Scenario& scenario) {
  const Job& job = scenario.job;
  const Cluster& cluster = scenario.cluster;
  std::string sizes = sizes_text(job);
  const int copies = job.training.copies;
  if (copies > 1 && !job.serves())
    sizes +=
        format("{}{} side by side", sizes.empty() ? "" : ", ", counted(copies, "copy", "copies"));
  std::string model = job.model.name != Model{}.name
                          ? job.model.name
                          : format("A {} model", figure::count(parameters(job.model)));
  if (job.workload == Workload::kPhases)
    model = counted(static_cast<double>(job.phases.size()), "phase");
  if (job.serves()) model += format(" served in {}", name_of(job.inference.precision));
  if (job.training.lora_rank > 0) model += format(" with LoRA of rank {}", job.training.lora_rank);
  const std::string line =
      format("{} on {} x {} ({}{} x {}){}{}", model,
             whole(job.training.gpus * (job.serves() ? copies : 1)), cluster.gpu.name,
             busy_gpus(scenario) < cluster.installed_gpus() ? "part of " : "", whole(cluster.nodes),
             cluster.node.name, sizes.empty() ? "" : ", ", sizes);
  return (scenario.name.empty() ? "" : printable(scenario.name) + "\n") + printable(line) + "\n";
}

std::string limits(const std::vector<Bottleneck>& bottlenecks) {
  const auto& [resource, speedup] = bottlenecks.front();
  std::string out = format("{}: {} gives {}", label(kResourceLabels, resource),
                           resource == Resource::kPowerLimit ? "lifting it" : "twice as much",
                           figure::gain(speedup));
  for (std::size_t i = 1; i < 3 && bottlenecks[i].speedup >= kNotableSpeedup; ++i) {
    out += format("; {} {}", label(kResourceLabels, bottlenecks[i].resource),
                  figure::gain(bottlenecks[i].speedup));
  }
  return out;
}

std::string verdict(const Result& result) {
  const Scenario& scenario = result.scenario;
  const Memory& memory = result.memory;

  Rows rows;
  if (result.service) {
    rows = serving_verdict(result, *result.service);
  } else if (result.step) {
    const Seconds time = result.step->time;
    rows.push_back(
        {"Step",
         format("{} ({} to {})   {} {}s/s   {} {}{}", of(time), of(time * scenario.band.low),
                of(time * scenario.band.high),
                figure::count(scenario.job.counts_tokens() ? result.throughput.tokens_per_s
                                                           : result.throughput.samples_per_s),
                work_unit(scenario.job),
                scenario.job.phases.empty()
                    ? "MFU"
                    : plain(result.flops_per_step / time / kTflops) + " TFLOP/s, or of the peak",
                percent(result.throughput.mfu), memory.fits() ? "" : "   if it fitted")});
  }
  rows.push_back(
      {"Memory",
       format("{} of {} GiB   {}", plain(memory.peak() / kGiB), plain(memory.capacity / kGiB),
              memory.fits() ? "fits" : format("over by {}", of(memory.peak() - memory.capacity)))});
  if (!result.bottlenecks.empty()) rows.push_back({"Limited by", limits(result.bottlenecks)});
  if (result.step && result.step->holdback && result.engine != Engine::kFolded &&
      result.step->holdback->time > result.step->time * kNotableHoldback) {
    const Holdback& holdback = *result.step->holdback;
    rows.push_back(
        {"Held back by", format("{}: {} of the critical path", holdback.name, of(holdback.time))});
  }
  if (result.step) append(rows, site_verdict(scenario, result.site));
  const std::optional<Merit> merit = merit_of(result);
  const std::optional<double> weekly = jobs_per_week(result);
  if (merit && result.service)
    rows.push_back({"A million tokens", figure::money(scenario.costs, merit->cost_per_million()) +
                                            " of output, at this load"});
  if (weekly && scenario.job.training.copies > 1) {
    rows.push_back(
        {"All copies", format("{} jobs a week, at {} a job", plain(*weekly),
                              figure::money(scenario.costs, result.site.bill.chosen.per_run))});
  }
  return figure::columns(rows, "ll");
}

std::string obstacles(const Result& result) {
  std::string out;
  for (const std::string& obstacle : result.obstacles)
    out += format("\nCannot work: {}.\n", printable(obstacle));
  if (result.memory.fits() || result.service || !result.scenario.job.phases.empty()) return out;
  if (!result.nearest) {
    return out +
           "No layout fits, even on more of these GPUs at this batch; use a smaller model, a "
           "shorter sequence or GPUs with more memory.\n";
  }
  out += format("The nearest layout that fits takes {} a step, in {}:\n ",
                of(result.nearest->step_time), of(result.nearest->memory));
  for (const auto& [key, value] : changes(result.scenario, *result.nearest)) {
    out += format(" --set {}={}", key, value.text());
  }
  return out + "\n";
}

std::string findings(const Result& result) {
  if (!result.step) return "";
  if (result.findings.empty()) return "\nThe design review found nothing to mend.\n";
  std::string out = "\nDesign review\n";
  for (const Finding& finding : result.findings) {
    out += format("  - {}{}.\n    Cost: {}.\n    Mend: {}.\n",
                  static_cast<char>(std::toupper(finding.what.front())),
                  printable(finding.what.substr(1)), printable(finding.cost),
                  printable(finding.remedy));
  }
  return out;
}

std::string step_evidence(const Result& result, const Step& step) {
  Rows time;
  for (const Activity activity : all_of_enum<Activity>()) {
    const double share = step.breakdown[activity] / step.time;
    if (share < 5e-4) continue;
    time.push_back({label(kActivityLabels, activity), of(step.breakdown[activity]), percent(share),
                    std::string(std::lround(share * kBarWidth), '#')});
  }
  std::string out = format("\nWhere the {} goes\n", result.service ? "mean iteration" : "step") +
                    figure::columns(time, "lrrl");

  Rows doubled;
  for (const auto& [resource, speedup] : result.bottlenecks) {
    doubled.push_back(
        {label(kResourceLabels, resource) + (resource == Resource::kPowerLimit ? " (lifted)" : ""),
         figure::gain(speedup)});
  }
  if (!doubled.empty()) out += "\nSpeed with twice the\n" + figure::columns(doubled, "lr");

  Rows links;
  for (const LinkUse& link : step.busiest_links) {
    const std::string tier = label(kTierLabels, link.tier);
    if (links.empty() || links.back()[0] != tier)
      links.push_back({tier, percent(link.utilization), link.name});
  }
  if (!links.empty())
    out += "\nThe busiest link of each tier, over the step\n" + figure::columns(links, "lrl");
  return out;
}

std::string memory_evidence(const Result& result) {
  const Memory& memory = result.memory;
  const Job& job = result.scenario.job;
  Rows rows;
  for (const auto& [name, size] :
       {std::pair{job.phases.empty() ? "weights" : "data", memory.weights},
        {"gradients", memory.gradients},
        {"optimizer", memory.optimizer},
        {"KV cache", memory.kv_cache},
        {"activations", memory.activations},
        {"buffers, slack and runtime", memory.other()},
        {"optimizer, on the host", memory.on_host}}) {
    if (size > Bytes{}) rows.push_back({name, of(size)});
  }
  return format("\nThe fullest GPU{}\n",
                job.parallel.pp > 1 && !job.serves() ? format(", in stage {}", memory.stage) : "") +
         figure::columns(rows, "lr");
}

std::string details(const Result& result) {
  const Job& job = result.scenario.job;
  const Parallel& p = job.parallel;
  const FabricSummary& fabric = result.fabric;
  const std::string recompute = p.recompute.share < 1
                                    ? percent(p.recompute.share) + " of the layers"
                                    : std::string(name_of(p.recompute.kind));
  Rows rows{{"Layout", format("{} of {}, {}ZeRO {}, recompute {}",
                              counted(job.microbatches(), "microbatch", "microbatches"),
                              counted(p.micro_batch, job.counts_tokens() ? "sequence" : "image"),
                              p.pp > 1 ? format("{} with {} a stage, ", name_of(p.schedule),
                                                counted(p.vpp, "chunk"))
                                       : "",
                              p.zero, recompute)},
            {"Software", format("{} of {}, {}", job.software.preset, job.software.date,
                                name_of(job.training.precision))}};
  if (job.serves() || !job.phases.empty())
    rows = {{"Software", format("{} of {}", job.software.preset, job.software.date)}};
  if (job.serves())
    rows.front().back() +=
        format(", whose fitted overhead is {} of each first token", of(job.stack.request_overhead));
  if (result.step) append(rows, site_details(result.scenario, result.site));
  if (fabric.tiers > 0) {
    std::string switches = counted(fabric.leaf_switches, "leaf", "leaves");
    if (fabric.tiers > 1) switches += ", " + counted(fabric.spine_switches, "spine");
    if (fabric.tiers > 2) switches += ", " + counted(fabric.core_switches, "core");
    rows.push_back(
        {"Fabric",
         format("{} {}: {}, {} bisection", name_of(result.scenario.cluster.fabric.topology),
                name_of(result.scenario.cluster.fabric.kind), switches, of(fabric.bisection))});
  }
  rows.push_back({"Engine", format("{}{}", name_of(result.engine),
                                   result.step ? "; a range is an 80% band" : "")});
  return "\n" + figure::columns(rows, "ll");
}

}  // namespace

std::vector<std::pair<std::string, Value>> changes(const Scenario& scenario,
                                                   const Alternative& alternative) {
  Scenario other = scenario;
  other.job = alternative.job;
  const int gpus = other.job.training.gpus;
  std::vector<std::pair<std::string, Value>> changed;
  if (gpus > scenario.cluster.installed_gpus())
    changed.emplace_back("cluster.gpus", Value{std::int64_t{gpus}});
  // A key that was chosen is not in the user's file, so it must be given even if it stays the same.
  auto before = resolved_settings(scenario);
  for (const LayoutKey key : all_of_enum<LayoutKey>()) {
    if (scenario.chosen[key])
      std::erase_if(before, [&](const auto& old) {
        return old.first == format("parallel.{}", name_of(key));
      });
  }
  for (auto& [key, value] : resolved_settings(other)) {
    const auto same = [&k = key, &v = value](const auto& old) {
      return old.first == k && old.second.toml() == v.toml();
    };
    if (key != "parallel.dp" && std::none_of(before.begin(), before.end(), same))
      changed.emplace_back(key, value);
  }
  return changed;
}

std::string activity_label(Activity activity) { return label(kActivityLabels, activity); }

std::string run_summary(const Result& result) {
  return heading(result.scenario) + "\n" + verdict(result) + obstacles(result) + findings(result);
}

std::string run_text(const Result& result) {
  return run_summary(result) + (result.step ? step_evidence(result, *result.step) : "") +
         memory_evidence(result) +
         (result.step ? site_evidence(result.scenario, result.site) : "") + details(result);
}

}  // namespace rackcast
