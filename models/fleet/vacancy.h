// Which of some hosts' GPUs are free, and where a job would go.
#pragma once

#include "models/fleet/model.h"

namespace rackcast::fleet {

// A job takes part of one host, or whole hosts in equal segments, each within an NVLink domain.
struct Shape {
  int each = 1;  // GPUs of a host
  int hosts = 1;
  int segment = 1;  // hosts
};

Shape shape_of(int gpus, const HostPool& pool, int segment_gpus);

class Vacancy {
 public:
  Vacancy(int hosts, const HostPool& pool);

  // A negative count gives them back.
  void take(const std::vector<int>& hosts, int gpus_each);
  // A closed host offers nothing, whatever runs on it.
  void close(int host, bool closed);

  int free_gpus() const { return free_gpus_; }
  int free_hosts() const { return hosts_with_[host_gpus_]; }
  bool fits(const Shape& shape) const;
  // Of a shape that fits: the fullest host or domain that will do, and then the lowest.
  void pick(const Shape& shape, std::vector<int>& hosts) const;

 private:
  void recount(int host);
  void lowest_with(int free, int count, int from, std::vector<int>& hosts) const;
  void pick_segments(const Shape& shape, std::vector<int>& hosts) const;

  int host_gpus_;
  int domain_hosts_;
  int words_;
  int free_gpus_ = 0;
  std::vector<int> used_;
  std::vector<int> free_;
  std::vector<char> closed_;
  std::vector<int> hosts_with_;      // each count of free GPUs
  std::vector<std::uint64_t> sets_;  // those hosts, as bits
  std::vector<int> domain_free_;     // whole hosts
  std::vector<int> domains_with_;    // each count of those
};

}  // namespace rackcast::fleet
