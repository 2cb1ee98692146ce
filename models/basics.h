// Small things that every model uses.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "sim/units.h"

namespace rackcast {

// An enum is spelt, in files and results, by an overload of `names` beside it.
template <std::size_t N>
using Names = std::array<std::string_view, N>;

template <class Enum>
constexpr std::string_view name_of(Enum value) {
  return names(value).at(static_cast<std::size_t>(value));
}

// One value for each member of an enum.
template <class Enum, class T>
struct EnumArray {
  std::array<T, names(Enum{}).size()> values{};

  T& operator[](Enum e) { return values[static_cast<std::size_t>(e)]; }
  const T& operator[](Enum e) const { return values[static_cast<std::size_t>(e)]; }
};

template <class Enum>
constexpr auto all_of_enum() {
  std::array<Enum, names(Enum{}).size()> all{};
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = static_cast<Enum>(i);
  return all;
}

constexpr int ceil_div(int a, int b) { return (a + b - 1) / b; }

constexpr bool nested(std::int64_t a, std::int64_t b) { return a % b == 0 || b % a == 0; }

inline std::vector<int> divisors(int n) {
  std::vector<int> low;
  std::vector<int> high;
  for (int d = 1; d <= n / d; ++d) {
    if (n % d != 0) continue;
    low.push_back(d);
    if (d != n / d) high.push_back(n / d);
  }
  low.insert(low.end(), high.rbegin(), high.rend());
  return low;
}

// SplitMix64's finaliser (Steele, Lea and Flood, 2014): the same bits on every platform.
constexpr std::uint64_t mix(std::uint64_t seed, std::uint64_t value) {
  std::uint64_t x = seed + 0x9e3779b97f4a7c15ULL * (value + 1);
  x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9ULL;
  x = (x ^ (x >> 27U)) * 0x94d049bb133111ebULL;
  return x ^ (x >> 31U);
}

// The input is valid, but what it describes cannot work.
class Infeasible : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace rackcast
