#include "models/fleet/vacancy.h"

#include <algorithm>
#include <bit>

namespace rackcast::fleet {

Shape shape_of(int gpus, const HostPool& pool, int segment_gpus) {
  if (gpus <= pool.host_gpus) return {gpus};
  const int hosts = ceil_div(gpus, pool.host_gpus);
  if (pool.domain_hosts == 1) return {pool.host_gpus, hosts};
  if (hosts <= pool.domain_hosts) return {pool.host_gpus, hosts, hosts};
  const int largest =
      segment_gpus > 0 ? std::min(ceil_div(segment_gpus, pool.host_gpus), pool.domain_hosts)
      : hosts % pool.domain_hosts == 0
          ? pool.domain_hosts
          : static_cast<int>(std::bit_floor(static_cast<unsigned>(pool.domain_hosts)));
  const int segments = ceil_div(hosts, largest);
  const int segment = ceil_div(hosts, segments);
  return {pool.host_gpus, segments * segment, segment};
}

Vacancy::Vacancy(int hosts, const HostPool& pool)
    : host_gpus_(pool.host_gpus),
      domain_hosts_(pool.domain_hosts),
      words_(ceil_div(hosts, 64)),
      used_(hosts),
      free_(hosts),
      closed_(hosts),
      hosts_with_(host_gpus_ + 1),
      sets_((host_gpus_ + 1) * words_),
      domain_free_(ceil_div(hosts, domain_hosts_)),
      domains_with_(domain_hosts_ + 1) {
  hosts_with_[0] = hosts;
  domains_with_[0] = static_cast<int>(domain_free_.size());
  for (int host = 0; host < hosts; ++host) recount(host);
}

void Vacancy::recount(int host) {
  const int before = free_[host];
  const int after = free_[host] = closed_[host] != 0 ? 0 : host_gpus_ - used_[host];
  const std::uint64_t bit = std::uint64_t{1} << (host % 64);
  sets_[before * words_ + host / 64] &= ~bit;
  sets_[after * words_ + host / 64] |= bit;
  --hosts_with_[before];
  ++hosts_with_[after];
  free_gpus_ += after - before;
  if (domain_hosts_ == 1 || (before == host_gpus_) == (after == host_gpus_)) return;
  int& whole = domain_free_[host / domain_hosts_];
  --domains_with_[whole];
  ++domains_with_[whole += after > before ? 1 : -1];
}

void Vacancy::take(const std::vector<int>& hosts, int gpus_each) {
  for (const int host : hosts) {
    used_[host] += gpus_each;
    recount(host);
  }
}

void Vacancy::close(int host, bool closed) {
  closed_[host] = static_cast<char>(closed);
  recount(host);
}

bool Vacancy::fits(const Shape& shape) const {
  if (shape.each * shape.hosts > free_gpus_) return false;
  if (shape.hosts == 1) {
    return std::any_of(hosts_with_.begin() + shape.each, hosts_with_.end(),
                       [](int count) { return count > 0; });
  }
  if (shape.segment == 1) return free_hosts() >= shape.hosts;
  int segments = 0;
  for (int whole = shape.segment; whole <= domain_hosts_; ++whole)
    segments += domains_with_[whole] * (whole / shape.segment);
  return segments * shape.segment >= shape.hosts;
}

void Vacancy::lowest_with(int free, int count, int from, std::vector<int>& hosts) const {
  std::uint64_t mask = ~std::uint64_t{0} << (from % 64);
  for (int word = from / 64; count > 0; ++word, mask = ~std::uint64_t{0}) {
    for (std::uint64_t bits = sets_[free * words_ + word] & mask; bits != 0 && count > 0;
         bits &= bits - 1, --count)
      hosts.push_back(word * 64 + std::countr_zero(bits));
  }
}

void Vacancy::pick_segments(const Shape& shape, std::vector<int>& hosts) const {
  for (int whole = shape.segment; std::ssize(hosts) < shape.hosts; ++whole) {
    auto domain = domain_free_.begin();
    for (int left = domains_with_[whole]; left > 0 && std::ssize(hosts) < shape.hosts; --left) {
      domain = std::find(domain, domain_free_.end(), whole);
      const int count = std::min(whole / shape.segment * shape.segment,
                                 shape.hosts - static_cast<int>(hosts.size()));
      lowest_with(host_gpus_, count,
                  static_cast<int>(domain++ - domain_free_.begin()) * domain_hosts_, hosts);
    }
  }
  std::sort(hosts.begin(), hosts.end());
}

void Vacancy::pick(const Shape& shape, std::vector<int>& hosts) const {
  hosts.clear();
  int free = shape.each;
  while (hosts_with_[free] == 0) ++free;
  if (free == host_gpus_ && domain_hosts_ > 1) return pick_segments(shape, hosts);
  lowest_with(free, shape.hosts, 0, hosts);
}

}  // namespace rackcast::fleet
