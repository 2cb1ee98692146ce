#include "io/report/link_checks.h"

#include <fmt/core.h>

#include <algorithm>

#include "io/report/figures.h"
#include "io/report/json_parts.h"
#include "studies/validate.h"

namespace rackcast {
namespace {

using figure::of;
using figure::percent;
using fmt::format;

// Estimated from docs/accuracy.md: sound clusters scatter by about a fifth round the model at large
// sizes, and by far more at small ones.
constexpr double kShortShare = 0.75;
constexpr double kSlowStart = 2.5;
// Below this size a collective's time is mostly latency.
constexpr Bytes kLatencyBound{64 * 1024};
constexpr Bytes kBandwidthBound{16 * 1024 * 1024};

// Of the speed that the hardware should give.
double share_at(const LinkCheck& check, std::size_t row) {
  return check.healthy[row].time / check.test.rows[row].time;
}
double share_at_largest(const LinkCheck& check) {
  return share_at(check, check.healthy.size() - 1);
}

bool falls_short(const LinkCheck& check) { return share_at_largest(check) < kShortShare; }
bool crosses_fabric(const LinkCheck& check) {
  return check.test.gpus > check.machine.cluster.node.island();
}

std::string title(const LinkCheck& check) {
  return format("{} on {} GPUs", name_of(check.test.op), figure::whole(check.test.gpus));
}

double median_error(const LinkCheck& check, const std::vector<CollectiveTime>& predicted) {
  std::vector<double> errors;
  errors.reserve(predicted.size());
  for (std::size_t i = 0; i < predicted.size(); ++i)
    errors.push_back(predicted[i].time / check.test.rows[i].time - 1);
  return errors_of(errors).median;
}

// The share of its NICs' speed at which the healthy machine would be as slow as was measured.
double equivalent_nic_share(const LinkCheck& check) {
  const NcclTest::Row& largest = check.test.rows.back();
  Cluster cluster = check.machine.cluster;
  double low = 0;
  double high = 1;
  for (int round = 0; round < 10; ++round) {
    const double share = (low + high) / 2;
    cluster.node.nic_speed = check.machine.cluster.node.nic_speed * share;
    const auto times = time_collective(cluster, check.test.gpus, check.test.op, {&largest.size, 1});
    (times[0].time > largest.time ? low : high) = share;
  }
  return high;
}

// The tests on the other side of the NICs, or of another operation, narrow down the cause.
std::string suspect(const LinkCheck& check, const std::vector<LinkCheck>& all) {
  const auto any = [&](bool fabric, bool is_short) {
    return std::any_of(all.begin(), all.end(), [&](const LinkCheck& other) {
      return crosses_fabric(other) == fabric && falls_short(other) == is_short &&
             other.test.rows.back().size >= kBandwidthBound &&
             (!fabric || other.test.gpus >= check.test.gpus);
    });
  };
  const Node& node = check.machine.cluster.node;
  if (check.test.rows.back().size < kBandwidthBound)
    return "Messages this small show latency, not bandwidth: run it up to 1 GiB or more";
  if (!crosses_fabric(check)) {
    return node.scale_up_domain >= check.test.gpus
               ? "It stays on the scale-up links: check that all are up, that peer-to-peer access "
                 "is on, and that the fabric manager runs"
               : "It crosses PCIe: check each card's generation and lanes, and that ACS is off";
  }
  if (any(false, true)) return "One node alone falls short too, so mend that first";
  if (any(true, false)) {
    return "Another test across the fabric is sound, so the NICs are too: look at routing, "
           "congestion and NCCL's settings for this operation";
  }
  return format(
      "It ran as if a node had {:.1f} of its {} NICs: check that NCCL uses them all, with "
      "GPUDirect "
      "RDMA, and that no link of the fabric is slow. {}",
      node.nics * equivalent_nic_share(check), node.nics,
      any(false, false) ? "One node alone is sound"
                        : "A test on one node would clear or blame the links inside it");
}

std::vector<std::string> findings(const LinkCheck& check, const std::vector<LinkCheck>& all) {
  const auto& rows = check.test.rows;
  std::vector<std::string> found;
  if (falls_short(check)) {
    found.push_back(format("{} falls short: {} of what it should give at {}. {}.", title(check),
                           percent(share_at_largest(check)), of(rows.back().size),
                           suspect(check, all)));
  } else if (share_at_largest(check) > 1 / kShortShare) {
    found.push_back(format(
        "{} is {} faster than this hardware should give: check the scenario's NICs, scale-up "
        "domain and fabric.sharp.",
        title(check), percent(share_at_largest(check) - 1)));
  }
  std::vector<double> starts;
  std::size_t worst = rows.size() - 1;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (rows[i].size <= kLatencyBound) {
      starts.push_back(1 / share_at(check, i));
    } else if (share_at(check, i) < share_at(check, worst)) {
      worst = i;
    }
  }
  if (!starts.empty() && quantile(starts, 0.5) > kSlowStart) {
    found.push_back(format(
        "{} falls short on small messages, which take {:.1f} times as long as they should: look at "
        "CPU affinity and NCCL's version.",
        title(check), quantile(starts, 0.5)));
  }
  if (share_at(check, worst) * kSlowStart < std::min(share_at_largest(check), 1.0)) {
    found.push_back(
        format("{} dips to {} at {}: try another NCCL_ALGO or NCCL_PROTO for such sizes.",
               title(check), percent(share_at(check, worst)), of(rows[worst].size)));
  }
  return found;
}

std::string gigabytes(Bandwidth rate) { return format("{:.2f} GB/s", rate / kGBps); }

}  // namespace

void LinkCheck::judge(const Calibration& shipped, const Calibration& start,
                      const Calibration& fitted) {
  std::vector<Bytes> sizes;
  sizes.reserve(test.rows.size());
  for (const NcclTest::Row& row : test.rows) sizes.push_back(row.size);
  const auto times = [&](const Calibration& calibration) {
    calibration.apply(machine);
    return time_collective(machine.cluster, test.gpus, test.op, sizes);
  };
  before = times(start);
  after = times(fitted);
  healthy = times(shipped);
}

std::string LinkCheck::doubt() const {
  const double ratio = after.back().time / test.rows.back().time;
  if (ratio > kShortShare && ratio < 1 / kShortShare) return "";
  return format(
      "the constants do not explain {}: even calibrated, it is predicted at {} against a measured "
      "{}. Mend the cluster or the scenario before you rely on this calibration",
      title(*this), gigabytes(after.back().bus), gigabytes(test.rows.back().bus));
}

std::string link_checks_text(const std::vector<LinkCheck>& checks) {
  if (checks.empty()) return "";
  figure::Rows rows{{"test", "largest size", "bus bandwidth", "should give", "share",
                     "median error before", "after"}};
  std::string found;
  for (const LinkCheck& check : checks) {
    rows.push_back({title(check), of(check.test.rows.back().size),
                    gigabytes(check.test.rows.back().bus), of(check.healthy.back().bus),
                    percent(share_at_largest(check)), percent(median_error(check, check.before)),
                    percent(median_error(check, check.after))});
    for (const std::string& finding : findings(check, checks)) found += "  " + finding + "\n";
  }
  if (found.empty()) found = "  Every test is near what this hardware should give.\n";
  return format("nccl-tests on {}\n\n{}\n{}\n", printable(checks[0].machine.cluster.gpu.name),
                found, figure::columns(rows, "lrrrrrr"));
}

std::string with_link_checks(const std::string& json, const std::vector<LinkCheck>& checks,
                             const std::vector<std::string>& warnings) {
  Json all = Json::parse(json);
  Json& tests = all["collectives"] = Json::array();
  for (const LinkCheck& check : checks) {
    Json rows = Json::array();
    for (std::size_t i = 0; i < check.test.rows.size(); ++i) {
      const NcclTest::Row& row = check.test.rows[i];
      rows.push_back({{"bytes", bytes(row.size)},
                      {"time_s", row.time.value},
                      {"bus_bytes_per_s", row.bus.value},
                      {"expected_time_s", check.healthy[i].time.value},
                      {"calibrated_time_s", check.after[i].time.value}});
    }
    tests.push_back({{"file", check.test.place.source->name},
                     {"op", name_of(check.test.op)},
                     {"gpus", check.test.gpus},
                     {"gpu", check.test.gpu},
                     {"largest_bytes", bytes(check.test.rows.back().size)},
                     {"bus_bytes_per_s", check.test.rows.back().bus.value},
                     {"expected_bus_bytes_per_s", check.healthy.back().bus.value},
                     {"share", share_at_largest(check)},
                     {"falls_short", falls_short(check)},
                     {"findings", findings(check, checks)},
                     {"error_before", median_error(check, check.before)},
                     {"error_after", median_error(check, check.after)},
                     {"sizes", std::move(rows)}});
  }
  all["warnings"] = warnings;
  return all.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace rackcast
