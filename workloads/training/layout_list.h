// A list of layouts. A search has a hundred thousand, and neighbours differ only in their ZeRO
// level, their recomputation and their schedule, so they share the rest.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "models/job.h"

namespace rackcast {

struct LayoutCandidate {
  int gpus = 1;
  Parallel layout;

  void apply(Job& job) const {
    job.training.gpus = gpus;
    job.parallel = layout;
  }
};

class LayoutList {
 public:
  LayoutList() = default;
  explicit LayoutList(std::span<const LayoutCandidate> layouts);
  // One after the other.
  explicit LayoutList(std::span<const LayoutList> parts);

  bool empty() const { return variants_.empty(); }
  std::size_t size() const { return variants_.size(); }
  LayoutCandidate operator[](std::size_t index) const;
  LayoutCandidate front() const { return (*this)[0]; }
  void apply(std::size_t index, Job& job) const {
    const Variant variant = variants_[index];
    bases_[variant.base].apply(job);
    variant.apply(job.parallel);
  }
  std::vector<LayoutCandidate> all() const;

  void add(int gpus, const Parallel& layout);
  void append(const LayoutList& other);
  // Those with which `job` passes the test.
  template <class Test>
  LayoutList where(Job job, Test passes) const {
    LayoutList kept;
    kept.bases_ = bases_;
    kept.variants_.reserve(size());
    for (std::size_t i = 0; i < size(); ++i) {
      apply(i, job);
      if (passes(job)) kept.variants_.push_back(variants_[i]);
    }
    return kept;
  }

 private:
  struct Variant {
    std::uint32_t base = 0;
    std::uint8_t zero = 0;
    std::uint8_t recompute = 0;
    std::uint8_t schedule = 0;

    void apply(Parallel& layout) const {
      layout.zero = zero;
      layout.recompute.kind = static_cast<RecomputeKind>(recompute);
      layout.schedule = static_cast<Schedule>(schedule);
    }
  };

  std::vector<LayoutCandidate> bases_;
  std::vector<Variant> variants_;
};

}  // namespace rackcast
