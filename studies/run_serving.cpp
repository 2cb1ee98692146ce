#include <fmt/core.h>

#include "models/serving/replica.h"
#include "studies/figures.h"
#include "studies/run.h"

namespace rackcast {
namespace {

using fmt::format;

// Estimated: slower than people read.
constexpr Seconds kSlowToken{0.2};

std::string misfit(const Result& result, const Service& service) {
  const Job& job = result.scenario.job;
  const Memory& memory = result.memory;
  const std::string over =
      format("it does not fit in memory: a GPU needs {:.1f} GiB of its {:.1f} GiB",
             memory.peak() / kGiB, memory.capacity / kGiB);
  if (service.max_batch > 0)
    return format("{}, for a batch of {}; the cache holds {}", over, job.inference.batch,
                  service.max_batch);
  return format("{}, {:.1f} of them for weights; {}, or narrow inference.precision", over,
                memory.weights / kGiB,
                result.scenario.cluster.whole_gpu
                    ? "choose a larger gpu.mig"
                    : "spread it over more GPUs with parallel.tp or pp");
}

std::string overload(const Job& job, const Service& service) {
  const std::optional<double> wanted = job.inference.requests_per_s;
  if (!wanted)
    return service.breach + (service.batch > 1 ? "; lower inference.batch, or leave it out"
                                               : ", even for a lone request");
  const double most = service.most_requests_per_s;
  const std::string what =
      format("{:g} requests a second cannot be served: {}", *wanted, service.breach);
  if (most <= 0) return what + "; nor can any rate, on this layout";
  return format("{}. The most that can is {:.10g} a second; the whole load takes {}", what,
                most * job.training.copies, figure::counted(std::ceil(*wanted / most), "replica"));
}

}  // namespace

void add_service(Result& result) {
  const Job& job = result.scenario.job;
  const Cluster& cluster = result.scenario.cluster;
  const Inference& inference = job.inference;
  const Service& service = result.service.emplace(serve(job, cluster));
  result.memory = serving_memory(
      job, cluster.gpu,
      std::max(
          std::min(service.batch, inference.requests_per_s ? service.max_batch : service.batch),
          1));
  if (!result.memory.fits()) {
    result.obstacles.push_back(misfit(result, service));
  } else if (!service.breach.empty()) {
    result.obstacles.push_back(overload(job, service));
  }

  if (inference.max_tpot <= Seconds{} && service.served.tpot.median > kSlowToken &&
      result.obstacles.empty()) {
    result.warnings.push_back(
        format("each user gets only {} tokens a second; set inference.max_tpot if people wait for "
               "the answers",
               figure::plain(1 / service.served.tpot.median.value)));
  }

  const Step& step = result.step.emplace(step_of(service, job, cluster));
  const int length = inference.prompt_len + inference.output_len;
  const FlopRate done = training_flops_per_token(job.model, length) / 3 * length *
                        service.requests_per_s / Seconds{1};
  result.flops_per_step = done * step.time;
  result.throughput = {service.tokens_per_s(job), service.requests_per_s,
                       done / (cluster.gpu.peak(job.training.precision) * job.training.gpus)};
}

}  // namespace rackcast
