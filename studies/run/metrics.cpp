#include "studies/run/metrics.h"

#include <fmt/format.h>

#include "scenario/calibration_file.h"
#include "scenario/settings.h"
#include "studies/run/efficiency.h"
#include "text/words.h"
#include "workloads/registry.h"

namespace rackcast {

namespace {

using R = const Result&;
using enum Metric::Format;

// A service's replicas share one load, so its size counts them all.
int pooled_copies(R r) {
  return workload_for(r.scenario.job).is_service() ? r.scenario.job.training.copies : 1;
}

// The parts are rounded first, so that they add up.
Bytes rounded_peak(const Memory& m) {
  Bytes sum;
  for (const Bytes part :
       {m.weights, m.gradients, m.optimizer, m.activations, m.other(), m.kv_cache})
    sum += Bytes{std::round(std::min(part.value, 9e18))};
  return sum;
}

// Declares each setting's name under `scenario`, so that a report can ask only for keys that exist.
void declare_setting_names(Metric& scenario) {
  const auto member = [](Metric& parent, std::string_view key) -> Metric& {
    for (Metric& known : *parent.members) {
      if (known.key == key) return known;
    }
    return parent.members->emplace_back(Metric{std::string(key), Metric::Type::kOpen});
  };
  for (const auto& setting : scenario_settings()) {
    const std::size_t dot = setting.key.find('.');
    Metric& table = member(scenario, setting.key.substr(0, dot));
    if (dot != std::string::npos) member(table, setting.key.substr(dot + 1));
  }
  for (const ArraySettings& array : array_settings()) member(scenario, array.name);
}

// clang-format off
void declare_summary(const Metrics<Result>& run) {
  const auto summary = run.group("summary", "What text and CSV say of the job");
  summary.metric().not_in_json();
  summary("name", [](R r) { return r.scenario.name; }, "The scenario's").csv();
  summary("works", [](R r) { return r.obstacles.empty(); }, "It has no obstacle").csv();
  summary("node", [](R r) { return r.scenario.cluster.node.name; }, "The node's name").csv();
  summary("gpu", [](R r) { return r.scenario.cluster.gpu.name; }, "The GPU's name, or the MIG instance's").csv();
  summary("nodes", [](R r) { return r.scenario.cluster.nodes; }, "In the cluster").csv();
  summary("gpus", [](R r) { return r.scenario.job.training.gpus * pooled_copies(r); }, "Of one copy of the job, or of all a service's replicas").csv();
  summary("copies", [](R r) { return when(!workload_for(r.scenario.job).is_service(), r.scenario.job.training.copies); }, "Of the job, side by side").csv();
  summary("all_gpus", [](R r) { return r.scenario.job.training.gpus * r.scenario.job.training.copies; }, "Of all the copies, with each MIG instance as one");
  summary("busy_gpus", [](R r) { return busy_gpus(r.scenario); }, "That the copies are on");
  summary("installed_gpus", [](R r) { return r.scenario.cluster.installed_gpus(); }, "In the cluster");
  summary("layout_chosen", [](R r) { return any(r.scenario.chosen); }, "Some of the layout was searched for");
  summary("peak_bytes", [](R r) { return Bytes{std::nearbyint(r.memory.peak().value)}; }, "`memory.peak_bytes`, rounded as a whole and not part by part").csv();
}

void declare_model(const Metrics<Result>& run) {
  const auto model = run.group("model", "The network's size, and the arithmetic of one step").in_python("Model");
  const auto size = model.object("", [](R r) { return workload_for(r.scenario.job).model_size(r.scenario.job); });
  size("parameters", [](const ModelSize& m) { return std::llround(m.parameters); }, "As model cards count them");
  size("active_parameters", [](const ModelSize& m) { return std::llround(m.active); }, "Those that one token passes through");
  size("trained_parameters", [](const ModelSize& m) { return std::llround(m.trained); }, "Under LoRA, the adapters'");
  model("flops_per_step", &Result::flops_per_step, "Useful FLOPs: no recomputation, and attention under its mask");
}

void declare_step(const Metrics<Result>& run) {
  const auto step = run.group("step", "One step, or a served model's mean iteration. Null if none can finish", [](R r) { return r.step.has_value(); }).in_python("Step");
  step("time_s", [](R r) { return r.step->time; }, "Its time").heading("Step").csv();
  step("time_low_s", [](R r) { return r.step->time * r.scenario.band.low; }, "The low end of its 80% band").csv();
  step("time_high_s", [](R r) { return r.step->time * r.scenario.band.high; }, "The high end").csv();
  step("tokens_per_s", [](R r) { return workload_for(r.scenario.job).info().counts_tokens() ? r.throughput.tokens_per_s : 0; }, "Of one copy or replica; 0 if the work has no tokens").heading("Tokens/s").csv();
  step("samples_per_s", [](R r) { return r.throughput.samples_per_s; }, "Sequences, images, steps or requests, likewise").heading("Samples/s").csv();
  step("mfu", [](R r) { return r.throughput.mfu; }, "Model FLOPs utilization, against the dense peak of the job's precision").heading("MFU", kPercent).csv();
  step("tokens_per_s_per_gpu", [](R r) { return workload_for(r.scenario.job).info().counts_tokens() ? r.throughput.tokens_per_s / r.scenario.job.training.gpus : 0; }, "As benchmarks publish it");
  step("flops_per_s_per_gpu", [](R r) { return when(r.flops_per_step > Flops{}, r.flops_per_step.value / r.step->time.value / r.scenario.job.training.gpus); }, "Of useful FLOPs, likewise");
  step("benchmark_time_s", [](R r) { return r.tuned_time[Tuning::kBenchmark]; }, "The step of a tuned benchmark. Only if it trains a network").optional();
  step("production_time_s", [](R r) { return r.tuned_time[Tuning::kProduction]; }, "That of a typical production run, before checkpoints and failures. `software.tuning` says which is `time_s`").optional();
  const auto breakdown = step.group("breakdown_s", "Where the time goes, as a mean over the GPUs");
  for (const Activity activity : all_of_enum<Activity>())
    breakdown(std::string(name_of(activity)), [activity](R r) { return r.step->breakdown[activity]; }, words::capitalised(words::activity_label_of(name_of(activity))));
  step("microbatches_played", [](R r) { return r.step->microbatches_played; }, "Microbatches simulated: fewer than the job's if a long step was extrapolated");
  const auto straggler = step.object("held_back_by", [](R r) -> auto& { return r.step->holdback; }, "The straggler: the GPU or link on which the critical path loses most");
  straggler("name", &Straggler::name, "Which it is");
  straggler("rank", &Straggler::rank, "If it is a GPU");
  straggler("time_s", &Straggler::time, "Lost on it");
}

void declare_memory(const Metrics<Result>& run) {
  using M = const Memory&;
  const auto whole = run.group("memory", "What the fullest GPU holds at its peak").in_python("Memory");
  const auto memory = whole.object("", &Result::memory);
  memory("fits", &Memory::fits, "False if it is out of memory (OOM)").csv();
  memory("peak_bytes", &rounded_peak, "As nvidia-smi would show it").heading("Memory");
  memory("capacity_bytes", &Memory::capacity, "What a job can have of the GPU's memory");
  const auto parts = memory.group("breakdown_bytes", "These sum to the peak");
  parts("weights", &Memory::weights, "Or the phases' data");
  parts("gradients", &Memory::gradients, "Of the trained weights");
  parts("optimizer", &Memory::optimizer, "Its state, on the GPU");
  parts("activations", &Memory::activations, "Saved and working");
  parts("other", &Memory::other, "Buffers, the allocator's slack and the runtime");
  parts("kv_cache", [](M m) { return when(m.kv_cache > Bytes{}, m.kv_cache); }, "Of a served model").optional();
  memory("stage", &Memory::stage, "The pipeline stage that it is in");
  memory("host_bytes", [](M m) { return when(m.on_host > Bytes{}, m.on_host); }, "What it offloads").optional();
  memory("excess_bytes", [](M m) { return when(!m.fits(), rounded_peak(m) - m.capacity); }, "By which it does not fit").optional();
  memory("peak_at", &Memory::moment, "When a training step peaks: " + one_of<MemoryMoment>()).optional();
  const auto band = whole.group("", "", [](R r) { return r.memory.moment.has_value(); });
  band("peak_low_bytes", [](R r) { return peak_band(r).low; }, "The low end of a training job's 80% band");
  band("peak_high_bytes", [](R r) { return peak_band(r).high; }, "The high end");
  band("in_doubt", [](R r) { return peak_band(r).holds(r.memory.capacity); }, "The capacity is within that band, so `fits` may be wrong");

  const auto nearest = whole.group("nearest_fit", "The fastest layout that fits and changes the fewest keys", [](R r) { return r.nearest.has_value(); });
  nearest.metric().optional().in_csv = false;
  nearest.open("set", [](R r) { return std::optional(changes(r.scenario, *r.nearest)); }, 1, "The keys to change");
  nearest("gpus", [](R r) { return r.nearest->job.training.gpus; }, "That it takes");
  nearest.object("layout", [](R r) -> auto& { return r.nearest->job; }, "The whole of it").like(layout_schema().metrics());
  nearest("time_s", [](R r) { return r.nearest->step_time; }, "Its step");
  nearest("peak_bytes", [](R r) { return r.nearest->memory; }, "Its memory");
}

void declare_fabric(const Metrics<Result>& run) {
  const auto whole = run.group("fabric", "The compute fabric").in_python("Fabric");
  const auto fabric = whole.object("", &Result::fabric);
  fabric("tiers", &FabricSummary::tiers, "Of switches; 0 if there is no fabric");
  fabric("leaf_switches", &FabricSummary::leaf_switches, "In the first tier, of all the planes");
  fabric("spine_switches", &FabricSummary::spine_switches, "In the second");
  fabric("core_switches", &FabricSummary::core_switches, "In the third");
  fabric("cables", &FabricSummary::cables, "Links from the NICs up; `networks` counts the cables that they take");
  fabric("bisection_bytes_per_s", &FabricSummary::bisection, "One direction, after any oversubscription");
  const auto link = whole.list("busiest_links", [](R r) { return r.step ? r.step->busiest_links : std::vector<LinkUse>{}; }, "The busiest few of each tier");
  link("tier", &LinkUse::tier, one_of<Tier>());
  link("name", &LinkUse::name, "Which link it is");
  link("utilization", &LinkUse::utilization, "Of its usable rate, over the step");
}

void declare_efficiency(const Metrics<Result>& run) {
  using E = const Efficiency&;
  const auto efficiency = run.object("efficiency", &efficiency_of, "Work for the money and the energy, through checkpoints and failures");
  std::set<std::string_view> units;
  for (const WorkloadModel* workload : workloads()) {
    const std::string_view unit = workload->info().unit;
    if (!units.insert(unit).second) continue;
    efficiency(fmt::format("{}s_per_dollar", unit), [unit](E e) { return when(e.unit == unit, e.per_dollar()); }, "For a US dollar of capital and operating cost, or of rent").optional().csv();
    efficiency(fmt::format("{}s_per_joule", unit), [unit](E e) { return when(e.unit == unit, e.per_joule()); }, "At the meter").optional().csv();
  }
  efficiency("per_s", &Efficiency::per_second, "Units of work, of all the copies").not_in_json();
  efficiency("cost_per_hour", &Efficiency::cost_per_hour, "Of all the copies").heading("An hour", kMoney).not_in_json();
}

// What a workload's own metrics are read from.
struct OwnFacts {
  const Scenario& scenario;
  JobProfile profile;
  std::optional<Efficiency> efficiency;
};

void declare_own(const Metrics<Result>& run) {
  const auto held = run.object("", [](R r) { return OwnFacts{r.scenario, profile_of(r), efficiency_of(r)}; });
  const auto facts = held.object("", [](const OwnFacts& f) {
    return JobFacts{f.scenario, f.profile, f.efficiency ? std::optional(f.efficiency->cost_per_million()) : std::nullopt};
  });
  for (const WorkloadModel* workload : workloads()) workload->declare_metrics(facts);
}

void declare_nearest_runs(const Metrics<Result>& run) {
  using N = const NearRun&;
  const auto near = run.list("nearest_runs", [](R r) { return shipped_calibration().nearest(r.scenario, 3); }, "The measured runs that are most like a language model's training, from three sources");
  near("id", [](N n) { return n.run->id; }, "Its row in the catalog's `runs.csv` or `runs-more.csv`, which names its source");
  near("stack", [](N n) { return n.run->traits.stack; }, "Its software");
  near("gpu", [](N n) { return n.run->traits.gpu; }, "Its GPU's id");
  near("gpus", [](N n) { return n.run->traits.gpus; }, "How many");
  near("measured_s", [](N n) { return n.run->measured; }, "Its step");
  near("predicted_s", [](N n) { return n.run->measured * (1 + n.run->error); }, "As a fit that did not see its team's runs predicts it");
  near("distance", &NearRun::distance, "From this job; another stack or GPU architecture counts as 1");
}

void declare_run(const Metrics<Result>& run) {
  declare_version(run);
  declare_summary(run);
  run("engine", &Result::engine, one_of<Engine>());
  declare_setting_names(run.open("scenario", [](R r) { return std::optional(resolved_settings(r.scenario)); }, 2, "Every [key](scenario.md) that applies, with its default filled in. It can be run again"));
  run("warnings", &Result::warnings, "What the command writes to standard error");
  run("obstacles", &Result::obstacles, "Why it cannot work; empty if it can");
  declare_model(run);
  run.object("layout", [](R r) -> auto& { return r.scenario.job; }, "How the job is spread over its GPUs").in_python("Layout").like(layout_schema().metrics());
  declare_step(run);
  declare_memory(run);
  const auto bottleneck = run.list("bottlenecks", &Result::bottlenecks, "The speed with one resource doubled, or the power limit lifted; largest first").in_python("Bottleneck");
  bottleneck("resource", &Bottleneck::resource, one_of<Resource>());
  bottleneck("speedup", &Bottleneck::speedup, "The new speed over the old");
  declare_site_metrics(run);
  declare_fabric(run);
  declare_own(run);
  declare_efficiency(run);
  const auto finding = run.list("findings", &Result::findings, "The design review");
  finding("kind", &Finding::kind, "Such as `few_microbatches`");
  finding("what", &Finding::what, "What is wasteful or risky");
  finding("cost", &Finding::cost, "What that costs");
  finding("remedy", &Finding::remedy, "How to fix it");
  finding.open("set", [](const Finding& f) { return when(!f.set.empty(), f.set); }, 0, "The dotted keys that fix it, if any do").optional();
  finding("speedup", &Finding::speedup, "The old step time over the new, simulated with those keys; for a service, the new throughput over the old").optional();
  declare_nearest_runs(run);
  declare_issues(run);
  run("workload", [](R r) { return workload_for(r.scenario.job).info().name; }, "Its kind: `language`, `vision`, `phases`, `serving`, `rl` or `replay`");
  run("work_unit", [](R r) { return workload_for(r.scenario.job).info().unit; }, "What its work is counted in: `token`, `image` or `step`");
}
// clang-format on

}  // namespace

const Schema<Result>& run_schema() {
  static const Schema<Result> kSchema("run", declare_run, view_of);
  return kSchema;
}

Issues ordered_issues(Issues issues) {
  std::stable_partition(issues.begin(), issues.end(),
                        [](const Issue& issue) { return issue.severity == Severity::kWarning; });
  return issues;
}

KeyValues changes(const Scenario& scenario, const Alternative& alternative) {
  Scenario other = scenario;
  other.job = alternative.job;
  const int gpus = other.job.training.gpus;
  KeyValues changed;
  if (gpus > scenario.cluster.installed_gpus())
    changed.emplace_back("cluster.gpus", Value{std::int64_t{gpus}});
  // A key that was chosen is not in the user's file, so it must be given even if it stays the same.
  auto before = resolved_settings(scenario);
  for (const LayoutKey key : all_of_enum<LayoutKey>()) {
    if (scenario.chosen[key])
      std::erase_if(before, [&](const auto& old) {
        return old.first == fmt::format("parallel.{}", name_of(key));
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

}  // namespace rackcast
