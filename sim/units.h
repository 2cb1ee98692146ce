// Physical quantities whose dimensions the compiler checks. Values are held in base units:
// seconds, bytes, FLOPs, joules and kilograms.
#pragma once

#include <compare>

namespace rackcast {

struct Dimension {
  int time = 0;
  int data = 0;
  int arithmetic = 0;
  int energy = 0;
  int mass = 0;

  constexpr bool operator==(const Dimension&) const = default;
};

constexpr Dimension combine(Dimension a, Dimension b, int power) {
  return {a.time + power * b.time, a.data + power * b.data, a.arithmetic + power * b.arithmetic,
          a.energy + power * b.energy, a.mass + power * b.mass};
}

template <Dimension D>
struct Quantity {
  double value = 0;

  constexpr Quantity() = default;
  constexpr explicit Quantity(double in_base_units) : value(in_base_units) {}

  constexpr bool operator==(const Quantity&) const = default;
  constexpr std::partial_ordering operator<=>(const Quantity& b) const { return value <=> b.value; }
  // Written out, since GCC compiles those that it derives to several branches.
  constexpr bool operator<(const Quantity& b) const { return value < b.value; }
  constexpr bool operator>(const Quantity& b) const { return value > b.value; }
  constexpr bool operator<=(const Quantity& b) const { return value <= b.value; }
  constexpr bool operator>=(const Quantity& b) const { return value >= b.value; }
  constexpr Quantity operator+(Quantity b) const { return Quantity{value + b.value}; }
  constexpr Quantity operator-(Quantity b) const { return Quantity{value - b.value}; }
  constexpr Quantity operator*(double factor) const { return Quantity{value * factor}; }
  constexpr Quantity operator/(double divisor) const { return Quantity{value / divisor}; }
  friend constexpr Quantity operator*(double factor, Quantity q) { return q * factor; }
  constexpr Quantity& operator+=(Quantity b) { return *this = *this + b; }
  constexpr Quantity& operator-=(Quantity b) { return *this = *this - b; }
  constexpr Quantity& operator*=(double factor) { return *this = *this * factor; }
};

// A product or ratio whose dimensions cancel is a plain number.
template <Dimension D>
constexpr auto with_dimension(double value) {
  if constexpr (D == Dimension{}) {
    return value;
  } else {
    return Quantity<D>{value};
  }
}

template <Dimension A, Dimension B>
constexpr auto operator*(Quantity<A> a, Quantity<B> b) {
  return with_dimension<combine(A, B, 1)>(a.value * b.value);
}

template <Dimension A, Dimension B>
constexpr auto operator/(Quantity<A> a, Quantity<B> b) {
  return with_dimension<combine(A, B, -1)>(a.value / b.value);
}

using Seconds = Quantity<Dimension{1, 0, 0, 0, 0}>;
using Bytes = Quantity<Dimension{0, 1, 0, 0, 0}>;
using Flops = Quantity<Dimension{0, 0, 1, 0, 0}>;
using Joules = Quantity<Dimension{0, 0, 0, 1, 0}>;
using Kilograms = Quantity<Dimension{0, 0, 0, 0, 1}>;
using Bandwidth = decltype(Bytes{} / Seconds{});  // one direction
using FlopRate = decltype(Flops{} / Seconds{});   // dense
using Watts = decltype(Joules{} / Seconds{});
using RampRate = decltype(Watts{} / Seconds{});

// These two meet the others only in a circuit's formula.
struct Volts {
  double value = 0;
};
struct Amps {
  double value = 0;
};

inline constexpr Seconds kMicrosecond{1e-6};
inline constexpr Seconds kMillisecond{1e-3};
inline constexpr Seconds kDay{86400};
inline constexpr Seconds kYear{365.25 * 86400};
inline constexpr Bytes kMiB{1024.0 * 1024};
inline constexpr Bytes kGiB{1024.0 * 1024 * 1024};
inline constexpr Bandwidth kGBps{1e9};
inline constexpr Bandwidth kGbitps{1e9 / 8};
inline constexpr FlopRate kTflops{1e12};

}  // namespace rackcast
