// Seeded random numbers that are the same on every platform.
#pragma once

#include <cmath>
#include <cstdint>

namespace rackcast {

// SplitMix64's finaliser (Steele, Lea and Flood, 2014): the same bits on every platform.
constexpr std::uint64_t mix(std::uint64_t seed, std::uint64_t value) {
  std::uint64_t x = seed + 0x9e3779b97f4a7c15ULL * (value + 1);
  x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9ULL;
  x = (x ^ (x >> 27U)) * 0x94d049bb133111ebULL;
  return x ^ (x >> 31U);
}

class Rng {
 public:
  explicit Rng(std::uint64_t seed) : seed_(seed) {}
  // Strictly between 0 and 1.
  double uniform() { return (static_cast<double>(mix(seed_, draws_++) >> 11U) + 0.5) * 0x1p-53; }
  // With a mean of 1.
  double exponential() { return -std::log(uniform()); }

 private:
  std::uint64_t seed_;
  std::uint64_t draws_ = 0;
};

}  // namespace rackcast
