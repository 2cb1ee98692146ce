// How a plan sizes a served model's pools.

#include <fmt/format.h>

#include <utility>

#include "models/serving/deployment.h"
#include "workloads/serving/layouts.h"
#include "workloads/serving/serving.h"
#include "workloads/serving/sketches.h"

namespace rackcast {
namespace {

constexpr std::size_t kLayoutsSized = 8;
// The pools start at a size that the load would saturate. If this many doublings do not bring the
// latencies within their limits, more will not.
constexpr int kMostDoublings = 7;

// Gives it these pools, on the fewest whole nodes or NVLink domains that hold them.
void resize(Scenario& scenario, double replicas, double prefill_workers) {
  Job& job = scenario.job;
  Cluster& cluster = scenario.cluster;
  const int domain = cluster.node.domain_gpus();
  const auto too_many = [] {
    return Infeasible(fmt::format("the load would take more than {} GPUs", kMostGpus));
  };
  if (replicas + prefill_workers > kMostGpus) throw too_many();
  job.inference.replicas = job.training.copies = static_cast<int>(replicas);
  job.inference.prefill.workers = static_cast<int>(prefill_workers);
  const double domains =
      std::ceil(static_cast<double>(devices_spanned(job, cluster)) / cluster.instances / domain);
  if (domains * domain > kMostGpus) throw too_many();
  cluster.nodes = static_cast<int>(domains) * ceil_div(domain, cluster.node.gpus);
  cluster.gpus = cluster.installed_gpus();
  place_replicas(scenario);
}

// The least count that passes, given that `high` does.
template <class Passes>
double fewest(double high, Passes passes) {
  for (double low = 0; high - low > std::max(1.0, high / 500);) {
    const double middle = std::floor((low + high) / 2);
    (passes(middle) ? high : low) = middle;
  }
  return high;
}

class PoolSizes final : public ServiceModel {
  std::vector<std::string_view> size_keys() const override {
    return {"inference.replicas", "prefill.workers"};
  }

  std::vector<std::string_view> benchmark_keys() const override { return {"inference.requests"}; }

  int replicas(const Job& job) const override { return replica_count(job); }

  std::vector<Scenario> layouts(const Scenario& scenario, const Work& work) const override {
    const Inference& inference = scenario.job.inference;
    if (!inference.disaggregated() && inference.mode != ServingMode::kAuto) {
      std::vector<Scenario> all = serving_layouts(scenario);
      if (all.size() <= 2 * kLayoutsSized) return all;
    }
    return Sketches(scenario, work).promising(kLayoutsSized, Sketches::Aim::kForAnySize);
  }

  Scenario sized(Scenario scenario) const override {
    scenario.job.inference.requests = 0;
    const Job& job = scenario.job;
    if (!workers_fit(job, scenario.cluster.gpu))
      throw Infeasible("the model does not fit in memory on any layout");
    check_lone_request(scenario);
    const double share =
        offered_rate(job.inference) /
        (serve_clients(job, scenario.cluster, 0).requests_per_s * job.training.copies);
    double replicas = std::max(std::ceil(share * replica_count(job)), 1.0);
    double workers = std::ceil(share * job.inference.prefill.workers);
    std::string breach;
    const auto carries = [&](double decoding, double prefilling) {
      resize(scenario, decoding, prefilling);
      breach = serve_load(job, scenario.cluster, TracePart::kBusiest).breach;
      return breach.empty();
    };
    for (int doubling = 0; !carries(replicas, workers); ++doubling) {
      if (doubling == kMostDoublings) throw Infeasible("even with replicas to spare, " + breach);
      replicas *= 2;
      workers *= 2;
    }
    replicas = fewest(replicas, [&](double count) { return carries(count, workers); });
    workers = fewest(workers, [&](double count) { return carries(replicas, count); });
    resize(scenario, replicas, workers);
    return scenario;
  }

  Scenario grown(Scenario scenario, double factor) const override {
    const Inference& inference = scenario.job.inference;
    resize(scenario, std::ceil(replica_count(scenario.job) * factor),
           std::ceil(inference.prefill.workers * factor));
    return scenario;
  }

  void fill(Scenario& scenario) const override {
    scenario.job.inference.replicas = std::max(replicas_held(scenario), 1);
    place_replicas(scenario);
  }

  void copy_pools(const Job& from, Scenario& to) const override {
    to.job.parallel = from.parallel;
    to.job.inference.mode = from.inference.mode;
    to.job.inference.prefill = from.inference.prefill;
    to.job.inference.replicas = replica_count(from);
    to.chosen = std::exchange(to.free, {});
    to.search.any_count = false;
    place_replicas(to);
  }

  Seconds latency(const JobProfile& profile) const override {
    return service_in(profile).served.tpot.median;
  }

  std::string breach(const JobProfile& profile) const override {
    return service_in(profile).breach;
  }

  static void check_lone_request(const Scenario& scenario) {
    Job lone = scenario.job;
    lone.inference.prefix_hit = mean_prefix_hit(lone.inference);
    lone.inference.trace.reset();
    lone.inference.requests_per_s.reset();
    lone.inference.batch = lone.inference.requests = 0;
    lone.inference.concurrency = 1;
    if (const std::string breach = serve_load(lone, scenario.cluster).breach; !breach.empty())
      throw Infeasible("even for a lone request, " + breach);
  }
};

}  // namespace

const ServiceModel& serving_pools() {
  static const PoolSizes kPools;
  return kPools;
}

}  // namespace rackcast
