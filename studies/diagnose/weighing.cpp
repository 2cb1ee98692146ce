#include "studies/diagnose/weighing.h"

namespace rackcast {
namespace {

using importers::LogSign;

// Estimated: how often each is what a slow run has, beside a run that has none. They matter only
// where the evidence does not tell them apart.
constexpr double kHealthyOdds = 1.8;
constexpr std::array kSuspicionOdds{0.08, 0.03, 0.06, 0.06, 0.22, 0.2, 0.14, 0.1};
// A line of the log that names a fault, or rules it out, moves its odds by this.
constexpr double kSignOdds = 100;
// A fault is one that slows the step by this much at least, and each ratio above it is as likely.
constexpr double kLeastSlowdown = 1.1;
constexpr double kMostSlowdown = 16;
constexpr double kStarvedShare = 0.15;  // of a step, in a loader's timer
constexpr double kBeyondBand = 1.5;
constexpr int kPointsBetween = 24;
// Estimated: the errors, as logarithms, of a part of the step against its compute; of the ranks'
// spread, with and without pipeline stages; and of a fault that has no severity. A part counts from
// this share of the step.
constexpr double kPartError = 0.3;
constexpr double kSpreadError = 0.03;
constexpr double kStageSpreadError = 0.08;
constexpr double kFaultError = 0.5;
constexpr double kLeastPart = 0.04;
constexpr double kPowerError = 0.08;
// Of Student's t with four degrees of freedom, whose tails suit the measured runs' errors.
constexpr double kNinetiethOfT = 1.533;

double t_density(double error, double scale) {
  return std::pow(1 + error * error / (4 * scale * scale), -2.5);
}

std::vector<double> compute_shares(const Measured& measured) {
  std::vector<double> shares;
  for (const auto& [file, rank] : measured.files.ranks) {
    if (rank.time) shares.push_back(rank.time->compute / rank.time->span);
  }
  std::sort(shares.begin(), shares.end());
  return shares;
}

class Scales {
 public:
  Scales(const Measured& measured, const Result& expected)
      : measured_(measured),
        scenario_(expected.scenario),
        healthy_(signature_of(expected.step.value_or(Step{}))),
        ranks_(static_cast<int>(compute_shares(measured).size())),
        spread_(compute_spread(measured)) {
    for (const auto& [file, rank] : measured.files.ranks) {
      if (rank.time)
        loader_share_ += std::min(rank.loader_s, rank.time->idle) / rank.time->span / ranks_;
    }
  }

  const Signature& healthy() const { return healthy_; }

  double likelihood(const Signature& step, double spread = 1) const {
    double all = 1;
    if (measured_.step) {
      const double error = std::log(measured_.step->value / step.time);
      const Band& band = scenario_.band;
      all *= t_density(
          error, std::max(std::abs(std::log(error > 0 ? band.high : band.low)), kSpreadError) /
                     kNinetiethOfT);
    }
    if (measured_.power)
      all *=
          t_density(std::log((measured_.power->per_gpu.value + 1) / (step.watts + 1)), kPowerError);
    if (!measured_.whole_steps) return all;
    const importers::GpuTime& seen = *measured_.whole_steps;
    const auto part = [&](double own, double predicted) {
      const double floor = kLeastPart * healthy_.time / healthy_.compute;
      return t_density(std::log((own / std::max(seen.compute, 1e-6 * seen.span) + floor) /
                                (predicted / step.compute + floor)),
                       kPartError);
    };
    // A starved GPU idles in one long gap; a slow host leaves many short ones, and one at each
    // step.
    const double starved = std::max(seen.long_idle, loader_share_ * seen.span);
    all *= part(seen.exposed_comm, step.comm) * part(seen.idle, step.host + step.input) *
           std::sqrt(part(starved, step.input + step.host * kLongShareOfHost));
    if (ranks_ < 2) return all;
    return all * t_density(std::log(spread_ / spread),
                           scenario_.job.parallel.pp > 1 ? kStageSpreadError : kSpreadError);
  }

  // `slow` is the step of the straggler itself. The others compute as before, and then wait for it.
  double of_straggler(const Signature& slow) const {
    const int gpus = scenario_.job.training.gpus;
    Signature other = slow;
    other.compute = healthy_.compute;
    other.comm += slow.compute - healthy_.compute;
    const double idle = scenario_.cluster.gpu.idle_power.value;
    other.watts = idle + (healthy_.watts - idle) * healthy_.time / slow.time;
    const double among = std::min(1.0 * std::max(ranks_, 1) / gpus, 1.0);
    Signature mean = other.towards(slow, 1.0 / std::max(ranks_, 1));
    mean.watts = other.watts;
    return among * likelihood(mean, slow.compute / healthy_.compute) +
           (1 - among) * likelihood(other);
  }

  double odds(const Suspect& suspect) const {
    const auto shows = [&](LogSign sign) { return measured_.log.signs.contains(sign); };
    const auto sign = [](bool is_so, bool is_not) {
      return is_so ? kSignOdds : is_not ? 1 / kSignOdds : 1;
    };
    const std::optional<Watts> limit = measured_.power ? measured_.power->limit : std::nullopt;
    const double prior = kSuspicionOdds.at(static_cast<std::size_t>(suspect.what));
    switch (suspect.what) {
      case Suspicion::kTcp:
        return prior * sign(shows(LogSign::kSockets), shows(LogSign::kRdma));
      case Suspicion::kNoGpuDirect:
        return prior * sign(shows(LogSign::kNoGpuDirect) && !shows(LogSign::kGpuDirect),
                            shows(LogSign::kGpuDirect));
      case Suspicion::kFewNics: {
        const auto listed = measured_.log.shape.find("nics");
        if (listed == measured_.log.shape.end()) return prior;
        return prior *
               sign(std::abs(std::log2(listed->second / suspect.severities[0])) < 0.6, true);
      }
      case Suspicion::kLoader: {
        const std::optional<double> share = logged_loader_share(measured_);
        return prior * sign(share > kStarvedShare, share && *share < kLeastPart);
      }
      case Suspicion::kHostSpeed:
        return prior * sign(shows(LogSign::kBlockingLaunches), false);
      case Suspicion::kCap:
        return prior *
               sign(limit && *limit < scenario_.cluster.gpu.power_limit * 0.95, limit.has_value());
      default:
        return prior;
    }
  }

 private:
  static constexpr double kLongShareOfHost = 0.25;

  const Measured& measured_;
  const Scenario& scenario_;
  Signature healthy_;
  int ranks_;
  double spread_;
  double loader_share_ = 0;
};

struct Hypothesis {
  Signature step;
  double severity = 0;
  double weight = 0;
};

// Of one with no severity, the time that it adds is what is uncertain.
std::vector<Hypothesis> hypotheses_of(const Suspect& suspect, const Signature& healthy) {
  std::vector<Hypothesis> all;
  for (int point = -kPointsBetween; suspect.steps.size() == 1 && point <= kPointsBetween; ++point) {
    const double deviations = 3.0 * point / kPointsBetween;
    if (suspect.steps[0].time < healthy.time * (1 + kLeastPart)) break;
    all.push_back({healthy.towards(suspect.steps[0], std::exp(deviations * kFaultError)),
                   suspect.severities[0], std::exp(-deviations * deviations / 2)});
  }
  for (std::size_t i = 1; i < suspect.steps.size(); ++i) {
    const Signature& from = suspect.steps[i - 1];
    const double ratio = suspect.steps[i].time / from.time;
    const int points =
        std::max(static_cast<int>(std::log(std::max(ratio, 1.0)) * 4 * kPointsBetween), 1);
    for (int point = 1; ratio > 1 + 1e-6 && point <= points; ++point) {
      const double share = (std::pow(ratio, 1.0 * point / points) - 1) / (ratio - 1);
      const Signature step = from.towards(suspect.steps[i], share);
      if (step.time < healthy.time * kLeastSlowdown || step.time > healthy.time * kMostSlowdown)
        continue;
      // Milder faults are commoner.
      all.push_back(
          {step,
           suspect.severities[i - 1] + (suspect.severities[i] - suspect.severities[i - 1]) * share,
           std::log(ratio) / points * healthy.time / step.time});
    }
  }
  return all;
}

}  // namespace

double compute_spread(const Measured& measured) {
  const std::vector<double> shares = compute_shares(measured);
  return shares.size() < 2
             ? 1
             : std::max(shares.back(), 1e-9) / std::max(shares[(shares.size() - 1) / 2], 1e-9);
}

std::optional<int> slowest_rank(const Measured& measured) {
  if (compute_spread(measured) <= kLeastSlowdown) return std::nullopt;
  const auto share = [](const auto& rank) {
    return rank.held.time ? rank.held.time->compute / rank.held.time->span : 0;
  };
  return std::ranges::max_element(measured.files.ranks, {}, share)->held.rank;
}

std::optional<double> logged_loader_share(const Measured& measured) {
  const std::optional<double> time = importers::median_after_first(measured.log.loader_s);
  // Stalls are not in a median.
  if (!time || !measured.step || measured.median) return std::nullopt;
  return *time / measured.step->value;
}

bool is_too_fast(const Measured& measured, const Result& expected) {
  const Signature own = signature_of(expected.step.value_or(Step{}));
  const double least = expected.scenario.band.low / kBeyondBand;
  if (measured.step && measured.step->value < own.time * least) return true;
  if (!measured.whole_steps) return false;
  const double steps = measured.step ? measured.whole_steps->span / measured.step->value : 1;
  return measured.whole_steps->compute / steps < own.compute * least / kBeyondBand;
}

Weights weigh(const Measured& measured, const Result& expected,
              const std::vector<Suspect>& suspects) {
  const Scales scales(measured, expected);
  Weights weights{kHealthyOdds * scales.likelihood(scales.healthy()), {}};
  double total = weights.healthy;
  for (const Suspect& suspect : suspects) {
    Weighed weighed{&suspect};
    double prior = 0;
    double nearest = -INFINITY;
    for (const auto& [step, severity, weight] : hypotheses_of(suspect, scales.healthy())) {
      const double likelihood =
          suspect.what == Suspicion::kSlowGpu ? scales.of_straggler(step) : scales.likelihood(step);
      prior += weight;
      weighed.probability += weight * likelihood;
      const double nearness =
          measured.step ? -std::abs(std::log(step.time / measured.step->value)) : likelihood;
      if (nearness > nearest) std::tie(nearest, weighed.severity) = std::pair(nearness, severity);
    }
    if (prior <= 0) continue;
    total += weighed.probability *= scales.odds(suspect) / prior;
    weights.suspects.push_back(weighed);
  }
  weights.healthy /= total;
  for (Weighed& weighed : weights.suspects) weighed.probability /= total;
  std::stable_sort(
      weights.suspects.begin(), weights.suspects.end(),
      [](const Weighed& a, const Weighed& b) { return a.probability > b.probability; });
  return weights;
}

}  // namespace rackcast
