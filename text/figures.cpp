#include "text/figures.h"

#include <fmt/format.h>

#include <cmath>
#include <initializer_list>

namespace rackcast::figure {
namespace {

std::string scaled(double value, double step, std::initializer_list<const char*> units) {
  const auto* unit = units.begin();
  for (; std::abs(value) >= step - 0.5 && unit + 1 != units.end(); ++unit) value /= step;
  return plain(value) + *unit;
}

}  // namespace

std::string whole(double value) {
  std::string digits = fmt::format("{:.0f}", std::abs(value));
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(at, ",");
  return (value < 0 ? "-" : "") + digits;
}

std::string plain(double value) {
  const double size = std::abs(value);
  if (size == 0 || size >= 99.95) return whole(value);
  return fmt::format("{:.{}f}", value, 2 - static_cast<int>(std::floor(std::log10(size * 1.0005))));
}

std::string count(double value) { return scaled(value, 1000, {"", "k", "M", "B", "T"}); }

std::string percent(double share) {
  return fmt::format("{:.{}f}%", 100 * share, std::abs(share) < 0.0995 ? 1 : 0);
}

std::string gain(double ratio) {
  const double change = std::abs(ratio - 1) < 5e-4 ? 0 : ratio - 1;
  return (change < 0 ? "" : "+") + percent(change);
}

std::string of(Seconds time) {
  if (time >= 2 * kDay) return plain(time / kDay) + " days";
  if (time.value >= 7200) return plain(time.value / 3600) + " h";
  if (time.value >= 999.5) return plain(time.value / 60) + " min";
  return scaled(time / kMicrosecond, 1000, {" us", " ms", " s"});
}

std::string wait(Seconds time) {
  if (time.value <= 0) return "0 s";
  if (time.value >= 3600 && time < 2 * kDay) return plain(time.value / 3600) + " h";
  return time.value >= 60 && time.value < 3600 ? plain(time.value / 60) + " min" : of(time);
}

std::string of(Bytes size) {
  return scaled(size.value, 1024, {" B", " KiB", " MiB", " GiB", " TiB"});
}
std::string of(Watts power) { return scaled(power.value, 1000, {" W", " kW", " MW"}); }
std::string of(Bandwidth rate) {
  return scaled(rate.value / 1e6, 1000, {" MB/s", " GB/s", " TB/s", " PB/s"});
}

std::string of(Joules energy) {
  return scaled(energy.value / 3.6e6, 1000, {" kWh", " MWh", " GWh", " TWh"});
}

std::string counted(double count, std::string_view one, std::string_view many) {
  if (count == 1) return fmt::format("1 {}", one);
  return fmt::format("{} {}", whole(count),
                     many.empty() ? fmt::format("{}s", one) : std::string(many));
}

std::string in_unit(std::string_view unit, double value) {
  if (unit == "s") return of(Seconds{value});
  return unit == "B" ? of(Bytes{value}) : plain(value);
}

std::string in_currency(std::string_view currency, double amount) {
  const std::string number = amount >= 100                  ? count(amount)
                             : amount >= 0.1 || amount == 0 ? fmt::format("{:.2f}", amount)
                                                            : plain(amount);
  return currency == "USD" ? "$" + number : fmt::format("{} {}", number, currency);
}

}  // namespace rackcast::figure
