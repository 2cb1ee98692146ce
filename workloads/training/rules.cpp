#include "workloads/training/rules.h"

#include <fmt/format.h>

#include <algorithm>

namespace rackcast {
namespace {

// Measured: simulating a step of this many passes takes about a minute and 3 GiB. A longer step is
// extrapolated from a few rounds of microbatches, so only the first 16 rounds count.
constexpr double kMostPasses = 1 << 22;
constexpr int kRoundsCounted = 16;

void check_pipeline(const Job& job, std::vector<Problem>& problems) {
  const Parallel& p = job.parallel;
  const int layers = job.model.layers;
  const std::int64_t chunks = std::int64_t{p.pp} * p.vpp;
  if (p.schedule == Schedule::kDualPipe && (p.pp % 2 != 0 || p.vpp > 1)) {
    problems.push_back(
        {{"parallel.schedule", "parallel.pp", "parallel.vpp"},
         p.pp % 2 != 0
             ? fmt::format("DualPipe pairs each stage with its mirror image, and pp = {} is odd",
                           p.pp)
             : "DualPipe does not interleave",
         "use an even pp and vpp = 1, or another schedule"});
  } else if (p.pp == 1 && p.vpp > 1) {
    problems.push_back({{"parallel.vpp", "parallel.pp"},
                        fmt::format("vpp = {} interleaves a pipeline, but pp = 1", p.vpp),
                        "use vpp = 1, or raise pp"});
  } else if (chunks > layers + 2) {
    problems.push_back(
        {{p.vpp > 1 ? "parallel.vpp" : "parallel.pp", "parallel.pp", "model.layers"},
         fmt::format("{} layers cannot fill pp x vpp = {} chunks", layers, chunks),
         fmt::format("keep pp x vpp to at most {}: the layers, the embedding and the loss",
                     layers + 2)});
  } else if (p.first_stage_layers || p.last_stage_layers) {
    const int given = p.first_stage_layers.value_or(0) + p.last_stage_layers.value_or(0);
    const auto others = chunks - (p.first_stage_layers ? 1 : 0) - (p.last_stage_layers ? 1 : 0);
    if (chunks == 1 || given + others > layers || (others == 0 && given != layers)) {
      problems.push_back(
          {{p.first_stage_layers ? "parallel.first_stage_layers" : "parallel.last_stage_layers",
            "parallel.pp", "parallel.vpp", "model.layers"},
           fmt::format(
               "with {} layers at the ends, the other {} of {} cannot be shared among {} chunks",
               given, layers - given, layers, std::max<std::int64_t>(others, 0)),
           "leave at least one layer for each other chunk, or remove the key"});
    }
  }
}

void check_context(const Job& job, std::vector<Problem>& problems) {
  const Parallel& p = job.parallel;
  if (p.cp == 1 || p.cp_kind != CpKind::kUlysses ||
      job.model.heads % (std::int64_t{p.tp} * p.cp) == 0)
    return;
  problems.push_back({{"parallel.cp", "parallel.cp_kind", "parallel.tp", "model.heads"},
                      fmt::format("Ulysses shares out the heads, and {} do not divide by tp x cp "
                                  "= {} x {}",
                                  job.model.heads, p.tp, p.cp),
                      R"(change cp, or use cp_kind = "ring")",
                      true});
}

void check_batch(const Job& job, std::vector<Problem>& problems) {
  const Parallel& p = job.parallel;
  const int batch = job.training.global_batch;
  const std::int64_t unit = std::int64_t{job.dp()} * p.micro_batch;
  const auto keys = [](std::vector<std::string> first) {
    first.insert(first.end(), {"training.global_batch", "parallel.micro_batch", "training.gpus",
                               "parallel.tp", "parallel.pp", "parallel.cp"});
    return first;
  };
  if (batch % unit != 0) {
    problems.push_back({keys({}),
                        fmt::format("a batch of {} does not divide by dp x micro_batch = {} x {}",
                                    batch, job.dp(), p.micro_batch),
                        fmt::format("use global_batch = {}", nearest_multiples(unit, batch)),
                        true});
  } else if (p.vpp > 1 && job.microbatches() < p.pp) {
    problems.push_back(
        {keys({"parallel.vpp"}),
         fmt::format("interleaving needs at least pp = {} microbatches, and there are {}", p.pp,
                     job.microbatches()),
         fmt::format("use vpp = 1, or global_batch = {}", unit * p.pp), true});
  } else if (p.schedule == Schedule::kDualPipe && job.microbatches() < 2 * p.pp) {
    problems.push_back(
        {keys({"parallel.schedule"}),
         fmt::format("DualPipe needs at least 2 x pp = {} microbatches, and there are {}", 2 * p.pp,
                     job.microbatches()),
         fmt::format("use another schedule, or global_batch = {}", 2 * unit * p.pp), true});
  }
  const int counted = std::min(job.microbatches(), kRoundsCounted * p.pp);
  if (1.0 * job.chunks() * counted > kMostPasses) {
    problems.push_back(
        {{"parallel.pp", "parallel.vpp", "training.global_batch"},
         fmt::format("a pipeline of {} chunks is too deep to simulate with {} microbatches",
                     job.chunks(), job.microbatches()),
         fmt::format("lower pp or vpp, to keep chunks x microbatches to {:.0f}", kMostPasses)});
  }
}

void check_data_parallel_only(const Job& job, std::vector<Problem>& problems) {
  const Parallel& p = job.parallel;
  for (const auto& [key, used] :
       {std::pair{"tp", p.tp > 1},
        {"pp", p.pp > 1},
        {"cp", p.cp > 1},
        {"recompute", job.model.patch_size == 0 && p.recompute.kind != RecomputeKind::kNone}}) {
    if (!used) continue;
    problems.push_back(
        {{fmt::format("parallel.{}", key)},
         fmt::format("parallel.{} does not apply to this vision model, which is data parallel",
                     key),
         "remove it"});
  }
}

}  // namespace

std::vector<Problem> training_layout_problems(const Job& job) {
  std::vector<Problem> problems;

  if (job.model.takes_images()) check_data_parallel_only(job, problems);
  if (!problems.empty()) return problems;
  check_shards(job, problems);
  check_pipeline(job, problems);
  check_context(job, problems);

  const Parallel& p = job.parallel;
  const int gpus = job.training.gpus;
  const auto keys = [](std::string first) {
    return std::vector<std::string>{std::move(first), "parallel.tp", "parallel.pp", "parallel.cp",
                                    "training.gpus"};
  };
  const std::int64_t replica = std::int64_t{p.tp} * p.cp * p.pp;
  if (gpus % replica != 0) {
    const std::int64_t below = gpus / replica * replica;
    const std::int64_t unit = std::max<std::int64_t>(below / replica, 1) * p.micro_batch;
    problems.push_back(
        {keys(p.pp > 1   ? "parallel.pp"
              : p.tp > 1 ? "parallel.tp"
                         : "parallel.cp"),
         fmt::format("{} GPUs do not divide by tp x cp x pp = {} x {} x {} = {}", gpus, p.tp, p.cp,
                     p.pp, replica),
         below > 0
             ? fmt::format(
                   "change the layout, or run on part of the cluster with training.gpus = {}{}",
                   below,
                   job.training.global_batch % unit == 0
                       ? ""
                       : " and global_batch = " +
                             nearest_multiples(unit, job.training.global_batch))
             : fmt::format("the layout needs at least {} GPUs; lower tp, cp or pp", replica)});
    return problems;
  }

  check_batch(job, problems);
  if (job.model.experts > 0 && job.stage_ranks() % (std::int64_t{p.ep} * p.expert_tp) != 0) {
    problems.push_back({keys("parallel.ep"),
                        fmt::format("a stage's {} GPUs do not divide by ep x expert_tp = {} x {}",
                                    job.stage_ranks(), p.ep, p.expert_tp),
                        fmt::format("make their product {}",
                                    nearest_divisors(job.stage_ranks(), p.ep * p.expert_tp))});
  }
  const int replicas = job.dp() * p.cp;
  if (p.shard_group > 0 && replicas % p.shard_group != 0) {
    problems.push_back(
        {keys("parallel.shard_group"),
         fmt::format("dp x cp = {} does not divide by shard_group = {}", replicas, p.shard_group),
         fmt::format("use shard_group = {}", nearest_divisors(replicas, p.shard_group)), true});
  }
  return problems;
}

std::string no_layout_divides(const Job& job) {
  return fmt::format("no layout divides {} GPUs and a batch of {}{}", job.training.gpus,
                     job.training.global_batch,
                     job.model.takes_images() ? "" : " among this model's layers and heads");
}

}  // namespace rackcast
