// When a job that cannot start now will be able to, by the running jobs' limits.
#pragma once

#include <set>

#include "models/fleet/vacancy.h"

namespace rackcast::fleet {

// It keeps the hosts as they will be at one time, and moves that time only as far as each question
// needs. So a long queue behind one large job costs nothing more.
class Forecast {
 public:
  struct Claim {
    double end = 0;
    int id = 0;
    int each = 0;
    const std::vector<int>* hosts = nullptr;

    bool operator<(const Claim& other) const {
      return end < other.end || (end == other.end && id < other.id);
    }
  };

  Forecast(int hosts, const HostPool& pool) : then_(hosts, pool), host_gpus_(pool.host_gpus) {}

  void add(const Claim& claim);
  void remove(const Claim& claim);
  void close(int host, bool closed) { then_.close(host, closed); }

  // EASY's shadow time, for a shape that does not fit now. Infinite if it never will.
  double shadow(const Shape& head);
  // After that: whether it would still fit then, if a job took these hosts for good.
  bool can_spare(const Shape& head, const Shape& job, const Vacancy& now);

 private:
  using Claims = std::set<Claim>;
  // Takes or gives back the hosts of the claims in a range.
  void apply(Claims::const_iterator first, Claims::const_iterator last, int sign);

  Vacancy then_;
  int host_gpus_;
  double time_ = -INFINITY;  // claims that end by then are left out of `then_`
  Claims claims_;
  std::vector<int> picked_;
};

}  // namespace rackcast::fleet
