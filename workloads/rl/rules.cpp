// An RL job's defaults, and what must hold of it.

#include "workloads/training/rules.h"

#include <fmt/format.h>

#include "workloads/rl/rl.h"
#include "workloads/sizing.h"

namespace rackcast {
namespace {

constexpr int kUsualCutOff = 4;

}  // namespace

void resolve_rl(UnresolvedConfig& config) {
  Scenario& scenario = config.scenario;
  Job& job = scenario.job;
  RlSettings& rl = own_settings<RlSettings>(scenario);
  if (rl.max_output_len == 0) rl.max_output_len = std::min(kUsualCutOff * rl.output_len, 1 << 20);
  if (rl.train_batch == 0) rl.train_batch = rl.samples();
  if (rl.shares_gpus()) rl.rollout_gpus = 0;
  if (scenario.cluster.has_local_faults())
    warn(scenario, "no_effect", "fault", "faults have no effect on RL, but for feed-down");
  job.training.seq_len = rl.prompt_len + rl.output_len;
  job.training.global_batch = rl.samples();
  job.training.tokens = rl.steps * job.training.tokens_per_step();
  job.training.dropout = false;
  resolve_size(config);
  // Microbatches are already packed full, and are too few to interleave.
  scenario.free[LayoutKey::kVpp] = scenario.free[LayoutKey::kSchedule] = false;
  scenario.search.any_count = rl.rollout_tp == 0 || (!rl.shares_gpus() && rl.rollout_gpus == 0);
}

std::vector<Problem> rl_problems(const Job& job) {
  const auto rl = own_settings<RlSettings>(job);
  const int gpus = job.training.gpus;
  if (rl.max_output_len < rl.output_len) {
    return {{{"rl.max_output_len", "rl.output_len"},
             fmt::format("answers that end by {} tokens cannot average {}", rl.max_output_len,
                         rl.output_len),
             "raise max_output_len, or lower output_len"}};
  }
  if (rl.train_batch > rl.samples()) {
    return {{{"rl.train_batch", "rl.prompts", "rl.samples_per_prompt"},
             fmt::format("an update of {} samples is more than a step's {}", rl.train_batch,
                         rl.samples()),
             "lower train_batch, or leave it out"}};
  }
  if (!rl.shares_gpus() && std::max(rl.rollout_gpus, 1) >= gpus) {
    return {{{"rl.rollout_gpus", "rl.mode", "training.gpus", "cluster."},
             fmt::format("the rollouts leave none of the job's {} to train on",
                         figure::counted(gpus, "GPU")),
             R"(lower rollout_gpus, or use mode = "colocated")"}};
  }
  std::vector<Problem> problems;
  if (rl.rollout_tp > 0) {
    check_shards(rollout_job(job), problems);
    for (Problem& problem : problems) problem.keys.front() = "rl.rollout_tp";
    const int pool = rollout_gpus(job) > 0 ? rollout_gpus(job) : gpus - 1;
    if (rl.rollout_tp > pool) {
      problems.push_back({{"rl.rollout_tp", "rl.rollout_gpus", "training.gpus", "cluster."},
                          fmt::format("a rollout worker takes {} GPUs, and the rollouts have {}",
                                      rl.rollout_tp, pool),
                          "lower rollout_tp"});
    }
  }
  if (rollout_gpus(job) == 0) return problems;
  // Packed samples need not divide evenly.
  for (Problem& problem : training_layout_problems(trainer_job(job))) {
    if (std::count(problem.keys.begin(), problem.keys.end(), "training.global_batch") > 0 &&
        problem.tolerable)
      continue;
    problem.message.insert(0, "in the trainer, ");
    problems.push_back(std::move(problem));
  }
  return problems;
}

}  // namespace rackcast
