#include "workloads/training/layout_list.h"

namespace rackcast {

LayoutList::LayoutList(std::span<const LayoutCandidate> layouts) {
  for (const LayoutCandidate& each : layouts) add(each.gpus, each.layout);
}

LayoutList::LayoutList(std::span<const LayoutList> parts) {
  std::size_t bases = 0;
  std::size_t variants = 0;
  for (const LayoutList& part : parts) {
    bases += part.bases_.size();
    variants += part.size();
  }
  bases_.reserve(bases);
  variants_.reserve(variants);
  for (const LayoutList& part : parts) append(part);
}

LayoutCandidate LayoutList::operator[](std::size_t index) const {
  const Variant variant = variants_.at(index);
  LayoutCandidate candidate = bases_[variant.base];
  variant.apply(candidate.layout);
  return candidate;
}

std::vector<LayoutCandidate> LayoutList::all() const {
  std::vector<LayoutCandidate> layouts;
  layouts.reserve(size());
  for (std::size_t i = 0; i < size(); ++i) layouts.push_back((*this)[i]);
  return layouts;
}

void LayoutList::add(int gpus, const Parallel& layout) {
  Variant variant{0, static_cast<std::uint8_t>(layout.zero),
                  static_cast<std::uint8_t>(layout.recompute.kind),
                  static_cast<std::uint8_t>(layout.schedule)};
  // Nothing reads a base's own values of these.
  if (!bases_.empty()) variant.apply(bases_.back().layout);
  if (bases_.empty() || bases_.back().gpus != gpus || bases_.back().layout != layout)
    bases_.push_back({gpus, layout});
  variant.base = static_cast<std::uint32_t>(bases_.size() - 1);
  variants_.push_back(variant);
}

void LayoutList::append(const LayoutList& other) {
  const std::size_t first = size();
  variants_.insert(variants_.end(), other.variants_.begin(), other.variants_.end());
  for (std::size_t i = first; i < size(); ++i)
    variants_[i].base += static_cast<std::uint32_t>(bases_.size());
  bases_.insert(bases_.end(), other.bases_.begin(), other.bases_.end());
}

}  // namespace rackcast
