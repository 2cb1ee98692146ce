#include "studies/fit/least_squares.h"

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <set>
#include <utility>

#include "sim/parallel_for.h"

namespace rackcast {
namespace {

// The scatter of a measurement about the truth. Residuals far beyond it pull no harder than those
// near it (a pseudo-Huber loss), so an odd row need not be dropped.
constexpr double kNoise = 0.04;
// Some published collectives come from faulty clusters, and some serving runs had settings that no
// column gives. So a row's pull fades as its loss grows. It
// is half at this loss, which is an error of about 20%.
constexpr double kFaultyLoss = 4;
// The relative change that a derivative is taken over.
constexpr double kProbe = 0.01;
// Likewise where requests are played, since any change reorders their events.
constexpr double kRequestProbe = 0.12;
// And for draws, some of which come from requests.
constexpr double kPowerProbe = 0.04;
// Derivatives smaller than this are recomputed only every third iteration.
constexpr double kSmallSlope = 0.02;
// Scales a family's drift. A family lies nearer to the root than its members lie to it, so that one
// member's quirks do not move the others.
constexpr double kFamilyDrift = 0.5;
// Likewise, for an owner whose constant only one team's runs bear on: they cannot tell the stack's
// quirks from their cluster's.
constexpr double kLoneDrift = 0.6;
// Stacks keep much the same tensors, so one team's odd peaks more likely show an unstated setting.
constexpr double kLoneMemoryDrift = 0.3;
// How far all of one team's step times lie from the truth, through their cluster and their
// versions.
constexpr double kTeamNoise = 0.008;
// Likewise, the rate of one team's fabric from that of its stack elsewhere.
constexpr double kTeamFabricNoise = 0.3;
// And the activations of its pipelines' fullest stage, where it does not say how they were split.
constexpr double kTeamSplitNoise = 0.05;
// Scales every drift in step times, where a cluster's quirks pass most easily for a stack's.
constexpr double kStepDrift = 0.8;
// Steps that take a fit from all the teams' optimum to that without one of them.
constexpr int kStepsWithout = 3;
constexpr double kSettlingDamping = 0.3;
constexpr double kLongestStep = 0.7;
// The fit ends when an iteration gains less than this share of the loss.
constexpr double kConverged = 2e-3;

struct Unknown {
  std::string key;
  const Constant* constant;  // null for a team's own quirk, which no result uses
  int anchor = -1;           // the unknown that its prior is centred on, if any
  double centre = 0;         // otherwise, the prior's centre
  double spread = 1;
  std::set<std::string> behind = {};  // the teams whose observations use it, or any child of it
};

// A constant of an observation's scenario that its residual depends on.
struct Slope {
  const Constant* constant;
  int unknown = -1;
  double value = 0;
  bool is_factor = false;  // its unknown multiplies the constant, which an earlier slope has set
};

double huber(double deviations) { return std::hypot(1.0, deviations) - 1; }

// The weight that gives a squared residual the same slope as that loss.
double huber_weight(double residual, double scale) {
  return 1 / (scale * scale * std::hypot(1.0, residual / scale));
}

class Fit {
 public:
  Fit(Calibration& calibration, Evidence evidence, std::vector<Observation> observations,
      const FitOptions& options)
      : calibration_(calibration),
        evidence_(evidence),
        observations_(std::move(observations)),
        options_(options),
        slopes_(observations_.size()),
        residuals_(observations_.size()),
        offsets_(observations_.size(), -1) {
    for (std::size_t i = 0; i < observations_.size(); ++i) {
      for (const Constant& constant : constants()) {
        if (constant.evidence == evidence) slopes_[i].push_back({&constant});
      }
    }
    each_observation([&](std::size_t i) {
      calibration_.apply(observations_[i].scenario);
      residuals_[i] = observations_[i].residual(observations_[i].scenario);
      differentiate(i, 0);
      // A correct OOM verdict has zero slopes now but may turn wrong later, so they are kept.
      if (evidence == Evidence::kMemory && residuals_[i] == 0) return;
      // So may a collective turn to another algorithm.
      // And a GPU at its limit may fall below it.
      if (evidence == Evidence::kCollectives || evidence == Evidence::kPower) return;
      std::erase_if(slopes_[i], [](const Slope& slope) { return slope.value == 0; });
    });
    for (std::size_t i = 0; i < observations_.size(); ++i) {
      for (Slope& slope : slopes_[i]) {
        slope.unknown =
            unknown_of(observations_[i].scenario.owners[slope.constant->part], *slope.constant);
        for (int u = slope.unknown; u >= 0; u = unknowns_[u].anchor)
          unknowns_[u].behind.insert(observations_[i].team);
      }
      if (!options_.adjust && !observations_[i].team.empty()) add_team_unknowns(i);
    }
  }

  void solve() {
    if (unknowns_.empty()) return;
    const Eigen::VectorXd start = Eigen::Map<Eigen::VectorXd>(start_.data(), std::ssize(start_));
    const Eigen::VectorXd best = descend(start, options_.iterations, true);
    store(best, calibration_);
    if (options_.without == nullptr) return;
    // Each of these starts from the optimum, and keeps the derivatives that were taken there.
    // Memory is cheap to simulate, and a verdict's derivatives change as it turns.
    const bool cheap = evidence_ == Evidence::kMemory;
    evaluate(best);
    const std::vector<double> at_best = residuals_;
    for (auto& [team, calibration] : *options_.without) {
      const auto is_own = [&name = team](const Observation& o) { return o.team == name; };
      residuals_ = at_best;
      left_out_ = team;
      if (evidence_ == Evidence::kPower) {
        // Its few rows are cheap enough to fit afresh.
        evaluate(start);
        each_observation([&](std::size_t i) { differentiate(i, 0); });
        store(descend(start, options_.iterations, true), calibration);
        continue;
      }
      store(
          std::none_of(observations_.begin(), observations_.end(), is_own)
              ? best
              : descend(forgetting(best, team), cheap ? options_.iterations : kStepsWithout, cheap),
          calibration);
    }
  }

 private:
  template <class Body>
  void each_observation(Body body) {
    share_out(observations_.size(), {options_.jobs, options_.progress}, "fitting",
              [&](std::size_t i, const Work& /*own*/) {
                if (observations_[i].follows || !is_seen(i)) return;
                do {
                  body(i);
                } while (++i < observations_.size() && observations_[i].follows);
              });
  }

  bool is_seen(std::size_t i) const { return observations_[i].team != left_out_; }

  // Levenberg and Marquardt's method, from a point at which `residuals_` were taken.
  Eigen::VectorXd descend(Eigen::VectorXd x, int iterations, bool new_derivatives) {
    if (evidence_ == Evidence::kServing && !options_.adjust)
      return settle(x, new_derivatives ? iterations : 2 * iterations, new_derivatives);
    double loss = loss_at(x);
    double damping = left_out_ ? 0.1 : 1;
    for (int iteration = 0; iteration < iterations; ++iteration) {
      const bool all = iteration % 3 == 2 || evidence_ == Evidence::kMemory;
      if (iteration > 0 && new_derivatives)
        each_observation([&](std::size_t i) { differentiate(i, all ? 0 : kSmallSlope); });
      const std::vector<double> before = residuals_;
      double gain = 0;
      for (int attempt = 0; attempt < (new_derivatives ? 6 : 2) && gain <= 0; ++attempt) {
        const Eigen::VectorXd next = linear_optimum(x, before, damping);
        evaluate(next);
        gain = loss - loss_at(next);
        // To stay at the whole fit's optimum would keep all that the team had taught it.
        if (gain > 0 || (!new_derivatives && iteration == 0 && attempt == 1)) x = next;
        damping *= gain > 0 ? 0.4 : 6;
      }
      if (gain <= kConverged * loss) break;
      loss -= gain;
    }
    return x;
  }

  // For residuals with noise in them, where a step's gain cannot be told from chance. Every step is
  // taken. After the first few, the points that they aim at are averaged, and so are the
  // derivatives.
  Eigen::VectorXd settle(Eigen::VectorXd x, int iterations, bool new_derivatives) {
    for (int iteration = 0; iteration < iterations; ++iteration) {
      const double share = 2.0 / std::max(iteration - iterations / 3 + 2, 2);
      if (iteration > 0 || !new_derivatives) evaluate(x);
      if (iteration > 0 && new_derivatives) {
        each_observation([&](std::size_t i) {
          differentiate(i, iteration % 3 == 2 ? 0 : kSmallSlope, iteration > 1 ? 1 - share / 2 : 0);
        });
      }
      x += share * (linear_optimum(x, residuals_, kSettlingDamping) - x);
    }
    return x;
  }

  // With what only that team's observations bear on put back at its prior. A parent comes before
  // its children.
  Eigen::VectorXd forgetting(Eigen::VectorXd x, const std::string& team) const {
    for (Eigen::Index u = 0; u < x.size(); ++u) {
      const Unknown& unknown = unknowns_[u];
      if (unknown.behind == std::set{team}) x[u] -= offset(x, u, unknown);
    }
    return x;
  }

  void store(const Eigen::VectorXd& x, Calibration& calibration) const {
    for (Eigen::Index u = 0; u < x.size(); ++u) {
      if (unknowns_[u].constant != nullptr) calibration.fitted[unknowns_[u].key] = std::exp(x[u]);
    }
  }

  void add_team_unknowns(std::size_t i) {
    const std::string& team = observations_[i].team;
    const auto quirk = [&](const char* kind, double spread) {
      const auto [known, fresh] = index_.try_emplace(kind + team, unknowns_.size());
      if (fresh) {
        unknowns_.push_back({known->first, nullptr, -1, 0, spread});
        start_.push_back(0);
      }
      return known->second;
    };
    const auto scale = [&](std::string_view name, const char* kind, double spread) {
      std::vector<Slope>& slopes = slopes_[i];
      const auto own = std::find_if(slopes.begin(), slopes.end(), [&](const Slope& slope) {
        return slope.constant->name == name;
      });
      if (own != slopes.end())
        slopes.push_back({own->constant, quirk(kind, spread), own->value, true});
    };
    const Parallel& layout = observations_[i].scenario.job.parallel;
    if (evidence_ == Evidence::kStepTimes) {
      offsets_[i] = quirk("offset.", kTeamNoise);
      scale("fabric_rate", "fabric.", kTeamFabricNoise);
    } else if (evidence_ == Evidence::kMemory && layout.pp > 1 && !layout.first_stage_layers) {
      scale("activation_overhead", "split.", kTeamSplitNoise);
    }
  }

  bool is_lone(const Unknown& unknown) const {
    const std::size_t teams =
        unknown.behind.size() - (left_out_ ? unknown.behind.count(*left_out_) : 0);
    const bool trains = evidence_ == Evidence::kStepTimes || evidence_ == Evidence::kMemory;
    return trains && unknown.anchor >= 0 && teams == 1;
  }

  // Whether its prior has long tails.
  bool may_stray(const Unknown& unknown) const {
    return unknown.anchor >= 0 && !is_lone(unknown) && evidence_ != Evidence::kStepTimes;
  }

  double spread_of(const Unknown& unknown) const {
    const bool drifts = unknown.anchor >= 0 && evidence_ == Evidence::kStepTimes;
    const double lone = evidence_ == Evidence::kMemory ? kLoneMemoryDrift : kLoneDrift;
    return unknown.spread * (drifts ? kStepDrift : 1) * (is_lone(unknown) ? lone : 1);
  }

  // A family is an owner that no observation uses directly: it is only a parent of others.
  bool is_family(const std::string& owner) const {
    return std::none_of(observations_.begin(), observations_.end(), [&](const Observation& o) {
      const auto& owners = o.scenario.owners.values;
      return std::find(owners.begin(), owners.end(), owner) != owners.end();
    });
  }

  int unknown_of(const std::string& owner, const Constant& constant) {
    const std::string key = constant_key(owner, constant);
    if (const auto known = index_.find(key); known != index_.end()) return known->second;
    const double now = std::log(calibration_.value(owner, constant));
    Unknown unknown{key, &constant, -1, now, constant.spread};
    const auto parent = calibration_.like.find(owner);
    if (options_.adjust) {
      if (constant.drift > 0) unknown.spread = constant.drift;
    } else if (parent != calibration_.like.end() && !calibration_.estimates.contains(key)) {
      unknown.anchor = unknown_of(parent->second, constant);
      if (constant.drift == 0) return unknown.anchor;
      unknown.spread = constant.drift * (is_family(owner) ? kFamilyDrift : 1);
    }
    unknowns_.push_back(unknown);
    start_.push_back(now);
    return index_[key] = static_cast<int>(unknowns_.size()) - 1;
  }

  void differentiate(std::size_t i, double least, double kept_slope = 0) {
    Observation& observation = observations_[i];
    const double probe = evidence_ == Evidence::kPower     ? kPowerProbe
                         : evidence_ >= Evidence::kServing ? kRequestProbe
                                                           : kProbe;
    for (Slope& slope : slopes_[i]) {
      if (std::abs(slope.value) < least) continue;
      double& value = slope.constant->in(observation.scenario);
      const double kept = std::exchange(value, value * std::exp(probe));
      slope.value = std::lerp((observation.residual(observation.scenario) - residuals_[i]) / probe,
                              slope.value, kept_slope);
      value = kept;
    }
  }

  static double offset(const Eigen::VectorXd& x, Eigen::Index u, const Unknown& unknown) {
    return x[u] - (unknown.anchor < 0 ? unknown.centre : x[unknown.anchor]);
  }

  void evaluate(const Eigen::VectorXd& x) {
    each_observation([&](std::size_t i) {
      Scenario& scenario = observations_[i].scenario;
      for (const Slope& slope : slopes_[i]) {
        double& value = slope.constant->in(scenario);
        value = (slope.is_factor ? value : 1) * std::exp(x[slope.unknown]);
      }
      residuals_[i] = observations_[i].residual(scenario);
    });
  }

  double team_offset(const Eigen::VectorXd& x, std::size_t i) const {
    return offsets_[i] < 0 ? 0 : x[offsets_[i]];
  }

  bool has_long_tails() const {
    return (evidence_ == Evidence::kCollectives || evidence_ == Evidence::kServing) &&
           !options_.adjust;
  }

  double loss_of(double residual) const {
    const double loss = huber(residual / kNoise);
    return has_long_tails() ? kFaultyLoss * std::log1p(loss / kFaultyLoss) : loss;
  }

  double weight_of(double residual) const {
    const double fading = has_long_tails() ? 1 + huber(residual / kNoise) / kFaultyLoss : 1;
    return huber_weight(residual, kNoise) / fading;
  }

  double loss_at(const Eigen::VectorXd& x) const {
    double loss = 0;
    for (std::size_t i = 0; i < residuals_.size(); ++i) {
      if (is_seen(i)) loss += observations_[i].weight * loss_of(residuals_[i] + team_offset(x, i));
    }
    for (Eigen::Index u = 0; u < x.size(); ++u) {
      const Unknown& unknown = unknowns_[u];
      const double deviations = offset(x, u, unknown) / spread_of(unknown);
      loss += may_stray(unknown) ? huber(deviations) : deviations * deviations / 2;
    }
    return loss;
  }

  // The best point if the residuals were linear about `origin`, by reweighted least squares.
  Eigen::VectorXd linear_optimum(const Eigen::VectorXd& origin,
                                 const std::vector<double>& residuals, double damping) const {
    Eigen::VectorXd x = origin;
    const Eigen::Index n = x.size();
    for (int round = 0; round < 6; ++round) {
      Eigen::MatrixXd hessian = Eigen::MatrixXd::Zero(n, n);
      Eigen::VectorXd gradient = Eigen::VectorXd::Zero(n);
      const auto add = [&](std::span<const Slope> slopes, double residual, double weight) {
        for (const Slope& a : slopes) {
          if (a.value == 0) continue;
          gradient[a.unknown] += weight * residual * a.value;
          for (const Slope& b : slopes) hessian(a.unknown, b.unknown) += weight * a.value * b.value;
        }
      };
      for (std::size_t i = 0; i < residuals.size(); ++i) {
        if (!is_seen(i)) continue;
        double residual = residuals[i] + team_offset(x, i);
        for (const Slope& s : slopes_[i]) residual += s.value * (x[s.unknown] - origin[s.unknown]);
        std::vector<Slope> slopes = slopes_[i];
        if (offsets_[i] >= 0) slopes.push_back({nullptr, offsets_[i], 1});
        add(slopes, residual, observations_[i].weight * weight_of(residual));
      }
      Eigen::VectorXd low(n);
      Eigen::VectorXd high(n);
      for (int u = 0; u < n; ++u) {
        const Unknown& unknown = unknowns_[u];
        const std::array pull{Slope{nullptr, u, 1}, Slope{nullptr, unknown.anchor, -1}};
        add(std::span(pull).first(unknown.anchor < 0 ? 1 : 2), offset(x, u, unknown),
            huber_weight(may_stray(unknown) ? offset(x, u, unknown) : 0, spread_of(unknown)));
        add(std::span(pull).first(1), x[u] - origin[u], damping);
        low[u] = origin[u] - kLongestStep;
        high[u] = origin[u] + kLongestStep;
        if (unknown.constant == nullptr) continue;
        low[u] = std::max(std::log(unknown.constant->low), low[u]);
        high[u] = std::min(std::log(unknown.constant->high), high[u]);
      }
      for (int u = 0; u < n; ++u) {
        // An unknown that is pushed against a bound stays on it.
        if ((x[u] <= low[u] && gradient[u] > 0) || (x[u] >= high[u] && gradient[u] < 0)) {
          hessian(u, u) *= 1e9;
        }
      }
      x = (x - hessian.llt().solve(gradient)).cwiseMax(low).cwiseMin(high);
    }
    return x;
  }

  Calibration& calibration_;
  Evidence evidence_;
  std::vector<Observation> observations_;
  const FitOptions& options_;
  std::vector<std::vector<Slope>> slopes_;
  std::vector<double> residuals_;
  std::vector<int> offsets_;             // each observation's team's unknown, or -1
  std::optional<std::string> left_out_;  // a team
  std::vector<Unknown> unknowns_;
  std::vector<double> start_;
  std::map<std::string, int> index_;
};

}  // namespace

void fit_constants(Calibration& calibration, Evidence evidence,
                   std::vector<Observation> observations, const FitOptions& options) {
  Fit(calibration, evidence, std::move(observations), options).solve();
}

}  // namespace rackcast
