// Findings about the layout, and about what the step waits for.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "text/figures.h"
#include "workloads/findings.h"
#include "workloads/training/training.h"

namespace rackcast {
namespace {

using figure::counted;

using Found = std::optional<Finding>;

Found unsupported_layout(const JobFacts& facts, const Step& /*step*/) {
  const Job& job = facts.scenario.job;
  std::vector<std::string_view> lacks;
  for (const Feature feature : lacking(job.software.supports, job.parallel)) {
    // ZeRO 1 is the default, so it is not held against a job with one replica.
    if (feature != Feature::kZero1 || job.dp() > 1) lacks.push_back(name_of(feature));
  }
  if (lacks.empty()) return {};
  return Finding{"unsupported_layout",
                 fmt::format("the layout needs {}, which {} of {} is not known to have",
                             fmt::join(lacks, " and "), job.software.preset, job.software.date),
                 "it may not launch; it is timed as if it did",
                 "set those keys to \"auto\", choose another software.preset, or list them in "
                 "software.supports"};
}

constexpr int kMostChunksTried = 64;

// Shallower pipelines, and the two next finer interleavings that divide the layers.
void other_pipelines(const Job& job, RemedyOptions& options) {
  const Parallel& now = job.parallel;
  options.layout([](Parallel& p) {
    p.pp /= 2;
    if (p.pp == 1) p.vpp = 1;
  });
  if (now.pp > 2 && now.vpp > 1) {
    options.layout([](Parallel& p) {
      p.pp /= 2;
      p.vpp *= 2;
    });
  }
  for (int vpp = now.vpp + 1, found = 0; vpp <= kMostChunksTried && found < 2; ++vpp) {
    if (job.model.layers % (now.pp * vpp) != 0) continue;
    options.layout([&](Parallel& p) { p.vpp = vpp; });
    ++found;
  }
}

Found few_microbatches(const JobFacts& facts, const Step& step) {
  const Job& job = facts.scenario.job;
  const Parallel& now = job.parallel;
  if (now.pp == 1 || share_of(step, Activity::kBubble) < kNotableLoss) return {};
  RemedyOptions options(facts.scenario);
  other_pipelines(job, options);
  // Narayanan et al., 2021: the bubble of equal stages.
  if (now.pp - 1 < kNotableLoss * job.microbatches() * now.vpp) {
    if (engine_for(facts.scenario.cluster) != Engine::kFolded) return {};
    options.turn_on(&Software::balance_stages);
    const int even = ceil_div(job.model.layers, job.chunks());
    for (const int last : std::set{even - 1, even / 2})
      options.layout([&](Parallel& p) { p.last_stage_layers = last; });
    return Finding{.kind = "uneven_stages",
                   .what = "the pipeline's stages are uneven, so most wait for the slowest",
                   .cost = loss(step, Activity::kBubble),
                   .remedy = "no other split of the layers that was tried both fits and is faster",
                   .options = options.take()};
  }
  options.layout([](Parallel& p) { p.micro_batch /= 2; });
  if (now.micro_batch > 3) options.layout([](Parallel& p) { p.micro_batch = 1; });
  options.larger_batch();
  return Finding{
      .kind = "few_microbatches",
      .what = fmt::format("{} cannot keep {} pipeline stages busy",
                          counted(job.microbatches(), "microbatch", "microbatches"), now.pp),
      .cost = loss(step, Activity::kBubble),
      .remedy = "no other pipeline that was tried both fits and is faster",
      .options = options.take()};
}

Found needless_recomputation(const JobFacts& facts, const Step& step) {
  if (share_of(step, Activity::kRecompute) < kNotableLoss / 2) return {};
  Job job = facts.scenario.job;
  job.parallel.recompute = {};
  const Memory memory = peak_memory(job, facts.scenario.cluster.gpu);
  if (memory.peak() > memory.capacity * (1 - facts.scenario.search.memory_headroom)) return {};
  RemedyOptions options(facts.scenario);
  options.layout([](Parallel& p) { p.recompute = {}; });
  return Finding{
      .kind = "needless_recomputation",
      .what =
          fmt::format("the job would fit without recomputation, in {}", figure::of(memory.peak())),
      .cost = loss(step, Activity::kRecompute),
      .remedy =
          "none is needed: without it the step is no shorter, since it waits for other things",
      .options = options.take()};
}

void against_dp(const Scenario& scenario, RemedyOptions& options) {
  const Job& job = scenario.job;
  options.turn_on(&Software::overlap_dp);
  if (job.software.overlap_dp && (job.parallel.zero == 1 || job.parallel.zero == 2))
    options.turn_on(&Software::overlap_gather);
  if (job.parallel.zero >= 2) {
    options.layout([](Parallel& p) { p.micro_batch *= 2; });
    options.layout([](Parallel& p) { --p.zero; });
    if (const int domain = scenario.cluster.node.domain_gpus(); domain < job.dp())
      options.layout([&](Parallel& p) { p.shard_group = domain; });
  }
  // A deeper pipeline leaves each GPU fewer gradients to reduce.
  for (const int times : {2, 4}) {
    options.layout([&](Parallel& p) {
      p.pp *= times;
      p.zero = std::min(p.zero, 1);
    });
  }
  options.faster_network();
  options.larger_batch();
}

void against_ep(const Scenario& scenario, RemedyOptions& options) {
  options.turn_on(&Software::overlap_ep);
  if (scenario.job.software.moe_dispatcher == MoeDispatcher::kAllToAll)
    options.add([](Scenario& s) { s.job.software.moe_dispatcher = MoeDispatcher::kDeepEp; });
  const int domain = scenario.cluster.node.domain_gpus();
  options.layout([](Parallel& p) { p.ep /= 2; });
  if (2 * domain < scenario.job.expert_span())
    options.layout([&](Parallel& p) { p.ep = domain / p.expert_tp; });
  options.faster_network();
}

void against_cp(const Scenario& scenario, RemedyOptions& options) {
  for (const CpKind kind : {CpKind::kRing, CpKind::kUlysses}) {
    if (kind != scenario.job.parallel.cp_kind)
      options.layout([&](Parallel& p) { p.cp_kind = kind; });
  }
  options.layout([](Parallel& p) { p.cp /= 2; });
  options.layout([](Parallel& p) {
    p.cp /= 2;
    p.tp *= 2;
  });
  options.faster_network();
}

void against_host(const Scenario& /*scenario*/, RemedyOptions& options) {
  for (const int times : {2, 4}) options.layout([&](Parallel& p) { p.micro_batch *= times; });
  options.turn_on(&Software::cuda_graphs);
  options.turn_on(&Software::compiled);
}

void against_input(const Scenario& scenario, RemedyOptions& options) {
  options.add([](Scenario& s) { s.cluster.node.cpu_cores *= 2; });
  options.add([](Scenario& s) { s.cluster.storage.read_bandwidth *= 2; });
  if (!scenario.cluster.storage.shared) return;
  options.add([](Scenario& s) { s.cluster.node.storage_nic_speed *= 2; });
  if (!scenario.cluster.storage.local_cache)
    options.add([](Scenario& s) { s.cluster.storage.local_cache = true; });
}

struct Wait {
  Activity activity;
  std::string_view kind;
  std::string_view what;
  void (*options)(const Scenario&, RemedyOptions&);
  std::string_view otherwise;  // what is left if no option helps
};

constexpr std::array kWaits{
    Wait{Activity::kDp, "exposed_dp", "data-parallel traffic is not hidden behind compute",
         against_dp, "faster links between the replicas"},
    Wait{Activity::kEp, "exposed_ep", "the GPUs wait for the experts' all-to-all", against_ep,
         "a faster or larger NVLink domain"},
    Wait{Activity::kCp, "exposed_cp", "the GPUs wait for context-parallel traffic", against_cp,
         "a faster or larger NVLink domain"},
    Wait{Activity::kHost, "host_bound", "the GPUs wait for the host to launch their kernels",
         against_host, "a faster host, or more work for each GPU"},
    Wait{Activity::kInput, "input_bound", "the GPUs wait for their input", against_input,
         "faster storage and more CPU cores together"}};

}  // namespace

std::vector<Finding> TrainingWorkload::review_layout(const JobFacts& facts) const {
  const Step& step = step_in(facts.profile);
  std::vector<Finding> findings;
  for (const auto check :
       {unsupported_layout, tensor_leaves_domain, few_microbatches, needless_recomputation}) {
    if (Found found = check(facts, step)) findings.push_back(std::move(*found));
  }
  for (const Wait& wait : kWaits) {
    if (share_of(step, wait.activity) < kNotableLoss) continue;
    RemedyOptions options(facts.scenario);
    wait.options(facts.scenario, options);
    findings.push_back(
        {.kind = std::string(wait.kind),
         .what = std::string(wait.what),
         .cost = loss(step, wait.activity),
         .remedy = fmt::format("no setting that was tried helps; it takes {}", wait.otherwise),
         .options = options.take()});
  }
  return findings;
}

}  // namespace rackcast
