#include "models/fleet/forecast.h"

#include <limits>

namespace rackcast::fleet {

void Forecast::add(const Claim& claim) {
  claims_.insert(claim);
  if (claim.end > time_) then_.take(*claim.hosts, claim.each);
}

void Forecast::remove(const Claim& claim) {
  claims_.erase(claim);
  if (claim.end > time_) then_.take(*claim.hosts, -claim.each);
}

void Forecast::apply(Claims::const_iterator first, Claims::const_iterator last, int sign) {
  for (; first != last; ++first) then_.take(*first->hosts, sign * first->each);
}

double Forecast::shadow(const Shape& head) {
  auto next = claims_.upper_bound({time_, std::numeric_limits<int>::max()});
  if (!then_.fits(head)) {
    while (next != claims_.end() && !then_.fits(head)) {
      const auto first = next;
      for (time_ = first->end; next != claims_.end() && next->end == time_;) ++next;
      apply(first, next, -1);
    }
    return then_.fits(head) ? time_ : INFINITY;
  }
  while (next != claims_.begin()) {
    auto first = std::prev(next);
    time_ = first->end;
    while (first != claims_.begin() && std::prev(first)->end == time_) --first;
    apply(first, next, 1);
    if (!then_.fits(head)) {
      apply(first, next, -1);
      return time_;
    }
    next = first;
  }
  return time_ = -INFINITY;
}

bool Forecast::can_spare(const Shape& head, const Shape& job, const Vacancy& now) {
  if (head.each == host_gpus_ && job.each == host_gpus_) {
    const bool enough = then_.free_hosts() - job.hosts >= head.hosts;
    if (!enough || head.segment == 1) return enough;
  }
  now.pick(job, picked_);
  then_.take(picked_, job.each);
  const bool fits = then_.fits(head);
  then_.take(picked_, -job.each);
  return fits;
}

}  // namespace rackcast::fleet
