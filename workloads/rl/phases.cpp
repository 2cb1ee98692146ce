// The phases of an RL step, from the models of serving and of training.

#include "models/parallel/algorithms.h"
#include "models/serving/constants.h"
#include "models/serving/deployment.h"
#include "models/serving/lengths.h"
#include "workloads/rl/rl.h"

namespace rackcast {
namespace {

// Estimated: the standard deviation of the logarithm of an answer's length.
constexpr double kAnswerSpread = 0.8;
// Estimated: the share of a GPU's memory that a rollout engine gets, alone and beside a trainer
// that has moved its state to the host.
constexpr double kOwnMemory = 0.9;
constexpr double kSharedMemory = 0.75;
// A worker with more answers than this is timed on this many.
constexpr int kMostAnswers = 16384;

bool is_hybrid(const Job& job) {
  return job.software.hybrid_engine && own_settings<RlSettings>(job).shares_gpus();
}

// The turns that generating and training each take in a step.
int rounds_in(const Job& job) {
  if (!is_hybrid(job)) return 1;
  const int own = ceil_div(own_settings<RlSettings>(job).samples(), std::max(job.training.gpus, 1));
  return ceil_div(own, job.software.max_sequences);
}

int updates_in(const Job& job) {
  const auto rl = own_settings<RlSettings>(job);
  return std::max(ceil_div(rl.samples(), rl.train_batch), rounds_in(job));
}

// The answers of the worker that has the longest of them all.
std::vector<int> slowest_answers(const RlSettings& rl, int own, double all) {
  std::vector<int> lengths = lengths_up_to(rl.output_len, rl.max_output_len, kAnswerSpread, own);
  const int drawn = static_cast<int>(std::min<double>(all, kMostAnswers));
  lengths.back() = lengths_up_to(rl.output_len, rl.max_output_len, kAnswerSpread, drawn).back();
  return lengths;
}

double matrices_of(const Model& model) {
  double count = 0;
  for (const auto& [layer, layers] : distinct_layers(model)) {
    for (const Linear& linear : layer.linears(model, {}))
      count += 1.0 * layers * linear.matrices * std::max(linear.experts, 1);
  }
  return count;
}

// RL frameworks gather each matrix whole, and every rollout GPU cuts out its own shard. So all the
// weights pass through each GPU's links, and through each node's NICs.
Seconds sync_time(const Job& job, const Cluster& cluster, const Memory& trained) {
  const Node& node = cluster.node;
  const bool shared = own_settings<RlSettings>(job).shares_gpus();
  const Parallel& p = job.parallel;
  const int holders = p.zero == 3 ? job.training.gpus : std::max(p.tp, p.ep * p.expert_tp) * p.pp;
  Bandwidth rate =
      node.scale_up == ScaleUp::kPcie ? node.pcie_bandwidth() : node.scale_up_bandwidth;
  if ((shared ? holders : job.training.gpus) > node.domain_gpus())
    rate = std::min(rate, nic_share(cluster) * node.gpus);
  const Seconds sending =
      Bytes{2 * parameters(job.model)} / rate / job.stack.named[kWeightSyncRate];
  if (!shared) return sending;
  const Seconds handover = sending + Seconds{job.stack.named[kReloadTime] * matrices_of(job.model)};
  if (is_hybrid(job)) return handover * rounds_in(job);
  // The trainer's state also goes to the host, and comes back.
  return handover + (trained.weights + trained.optimizer) * 2 / node.host_bandwidth;
}

}  // namespace

int rollout_gpus(const Job& job) {
  const auto rl = own_settings<RlSettings>(job);
  return rl.shares_gpus() ? job.training.gpus : rl.rollout_gpus;
}

Job rollout_job(const Job& job) {
  const auto rl = own_settings<RlSettings>(job);
  Job served = job;
  served.workload = Workload::kServing;
  served.model.mtp_layers = 0;
  served.parallel = {.tp = std::max(rl.rollout_tp, 1)};
  served.training.gpus = served.parallel.tp;
  served.training.copies = 1;
  const Software usual;
  served.software.tuning = usual.tuning;
  served.software.chunk_tokens = usual.chunk_tokens;
  served.software.preempts = usual.preempts;
  served.software.mixed_batches = usual.mixed_batches;
  const Precision precision = job.training.precision;
  served.inference = {.prompt_len = rl.prompt_len,
                      .output_len = rl.max_output_len,
                      .precision = precision,
                      .kv_precision = working_precision(precision),
                      .prefix_hit = 1 - 1.0 / rl.samples_per_prompt,
                      .memory_utilization = rl.shares_gpus() ? kSharedMemory : kOwnMemory};
  served.stack.iteration_overhead += Seconds{job.stack.named[kRolloutLayerTime] * job.model.layers};
  return served;
}

// Samples are packed into sequences of the longest length, and attend only to themselves.
Job trainer_job(const Job& job) {
  const auto rl = own_settings<RlSettings>(job);
  Job trained = job;
  Training& training = trained.training;
  trained.workload = Workload::kLanguage;
  trained.model.mtp_layers = 0;
  training.gpus -= rl.shares_gpus() ? 0 : rl.rollout_gpus;
  const int unit = 2 * job.parallel.cp * job.parallel.tp;
  training.seq_len = ceil_div(rl.prompt_len + rl.max_output_len, unit) * unit;
  training.document_mask = rl.max_output_len > rl.output_len;
  training.document_len = rl.prompt_len + rl.output_len;
  training.global_batch = static_cast<int>(std::ceil(
      1.0 * rl.samples() / updates_in(job) * training.document_len / training.seq_len - 1e-9));
  return trained;
}

Rollouts simulate_rollouts(const Job& job, const Cluster& cluster) {
  const auto rl = own_settings<RlSettings>(job);
  const Job served = rollout_job(job);
  Rollouts rollouts{.replicas = std::max(rollout_gpus(job) / served.parallel.tp, 1)};
  // Those whose answers are under way at once.
  const double steps = rl.mode == RlMode::kAsynchronous ? rl.staleness : 1.0 / rounds_in(job);
  const double all = std::ceil(rl.samples() * steps - 1e-9);
  const double own = std::ceil(all / rollouts.replicas);
  const double played = std::min<double>(own, kMostAnswers);
  const Served run = Deployment(served, cluster)
                         .play({.clients = played,
                                .requests = played,
                                .outputs = slowest_answers(rl, static_cast<int>(played), all)});
  rollouts.time = run.span * (own / played / steps);
  const Gpu& gpu = cluster.gpu;
  rollouts.draw = std::min(
      gpu.idle_power + (run.prefilling.energy + run.decoding.energy) / run.span, gpu.limit());
  rollouts.host = rollouts.time * ((run.prefilling.host + run.decoding.host) / run.span);
  rollouts.mean_running = std::min(run.mean_requests / played, 1.0);
  rollouts.memory = serving_memory(
      served, gpu, std::max(std::min(run.most_running, cache_sequences(served, gpu)), 1));
  return rollouts;
}

// A forward pass is a third of the passes of a step that recomputes nothing.
RlUpdate simulate_update(const Job& job, const Cluster& cluster) {
  using enum Activity;
  const auto rl = own_settings<RlSettings>(job);
  const Job trained = trainer_job(job);
  const Step step = simulate_step(trained, without_faults(cluster));
  const double slower = updates_in(job) / job.stack.named[kRlPassRate];
  const Breakdown& parts = step.breakdown;
  const Seconds passes = step.time - parts[kRecompute] - parts[kOptimizer] - parts[kOffload] -
                         (trained.parallel.zero == 3 ? Seconds{} : parts[kDp]);
  RlUpdate update{{step.time * slower, step.gpu_mean},
                  passes / 3 * rl.logprob_passes * slower,
                  {},
                  peak_memory(trained, cluster.gpu)};
  for (const Activity activity : all_of_enum<Activity>())
    update.breakdown[activity] = parts[activity] * ((update.time + update.logprobs) / step.time);
  return update;
}

RlStep joined(const Job& job, const Cluster& cluster, const Rollouts& rollouts,
              const RlUpdate& update) {
  const Seconds training = update.time + update.logprobs;
  const Seconds sync = sync_time(job, cluster, update.memory);
  const bool overlaps = own_settings<RlSettings>(job).mode == RlMode::kAsynchronous;
  return {rollouts, update, sync,
          sync + (overlaps ? std::max(rollouts.time, training) : rollouts.time + training)};
}

}  // namespace rackcast
