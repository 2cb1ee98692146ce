#include <fmt/core.h>

#include "io/report/text.h"
#include "models/serving/replica.h"

namespace rackcast {

figure::Rows serving_verdict(const Result& result, const Service& service) {
  using figure::count;
  using figure::of;
  using fmt::format;
  const Job& job = result.scenario.job;
  const Band band = result.scenario.band;
  const int replicas = job.training.copies;
  const double tokens = service.tokens_per_s(job) * replicas;
  const auto spread = [](const Percentiles& times) {
    return format("{} median, {} at the 99th percentile", of(times.median), of(times.p99));
  };
  const auto range = [&](double rate) {
    return format(" ({} to {})", count(rate / band.high), count(rate / band.low));
  };
  figure::Rows rows{{"First token", spread(service.served.ttft)}};
  if (job.inference.output_len > 1) rows.push_back({"Between tokens", spread(service.served.tpot)});
  rows.push_back({"Throughput", format("{} tokens/s{}   {} requests/s{}", count(tokens),
                                       job.inference.requests_per_s ? "" : range(tokens),
                                       figure::plain(service.requests_per_s * replicas),
                                       result.memory.fits() ? "" : "   if it fitted")});
  if (const std::optional<double> wanted = job.inference.requests_per_s;
      wanted && service.most_requests_per_s > 0 && result.memory.fits()) {
    rows.push_back(
        {"Can take", format("{} requests/s{} within the limits; this load needs {}",
                            figure::plain(service.most_requests_per_s * replicas),
                            range(service.most_requests_per_s * replicas),
                            figure::counted(std::ceil(*wanted / service.most_requests_per_s - 1e-9),
                                            "replica"))});
  }
  rows.push_back(
      {"A replica",
       format("runs up to {} at once; its cache holds {}, of {} each",
              figure::counted(service.batch, "request"), figure::whole(service.max_batch),
              of(kv_bytes(job, 1.0 * job.inference.prompt_len + job.inference.output_len)))});
  return rows;
}

}  // namespace rackcast
