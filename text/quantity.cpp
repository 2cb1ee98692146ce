#include "text/quantity.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "text/numerals.h"

namespace rackcast {
namespace {

constexpr double kKi = 1024;

// clang-format off
constexpr auto kTimeUnits = std::to_array<Unit>({
    {"ns", 1e-9, true}, {"us", 1e-6, true}, {"µs", 1e-6}, {"μs", 1e-6}, {"ms", 1e-3, true},
    {"s", 1, true}, {"sec", 1}, {"seconds", 1}, {"min", 60, true}, {"minute", 60}, {"minutes", 60},
    {"h", 3600, true}, {"hour", 3600}, {"hours", 3600}, {"d", 86400}, {"day", 86400}, {"days", 86400, true},
    {"week", 604800}, {"weeks", 604800}, {"month", 2629800}, {"months", 2629800}, {"year", 31557600}, {"years", 31557600}});
constexpr auto kSizeUnits = std::to_array<Unit>({
    {"B", 1, true}, {"KiB", kKi, true}, {"MiB", kKi * kKi, true}, {"GiB", kKi * kKi * kKi, true},
    {"TiB", kKi * kKi * kKi * kKi, true}, {"PiB", kKi * kKi * kKi * kKi * kKi},
    {"kB", 1e3}, {"MB", 1e6}, {"GB", 1e9}, {"TB", 1e12}, {"PB", 1e15}});
template <bool Bits>
constexpr auto kRateUnits = std::to_array<Unit>({
    {"B/s", 1}, {"MB/s", 1e6, !Bits}, {"GB/s", 1e9, !Bits}, {"TB/s", 1e12, !Bits},
    {"MiB/s", kKi * kKi}, {"GiB/s", kKi * kKi * kKi}, {"MBps", 1e6}, {"GBps", 1e9}, {"TBps", 1e12},
    {"Mb/s", 1e6 / 8, Bits}, {"Gb/s", 1e9 / 8, Bits}, {"Tb/s", 1e12 / 8, Bits},
    {"Mbps", 1e6 / 8}, {"Gbps", 1e9 / 8}, {"Tbps", 1e12 / 8},
    {"Mbit/s", 1e6 / 8}, {"Gbit/s", 1e9 / 8}, {"Tbit/s", 1e12 / 8}});
constexpr auto kFlopUnits = std::to_array<Unit>({
    {"GFLOP/s", 1e9, true}, {"TFLOP/s", 1e12, true}, {"PFLOP/s", 1e15},
    {"GFLOPS", 1e9}, {"TFLOPS", 1e12}, {"PFLOPS", 1e15}});
constexpr auto kPowerUnits = std::to_array<Unit>({{"W", 1, true}, {"kW", 1e3, true}, {"MW", 1e6, true}, {"GW", 1e9}});
constexpr auto kRampUnits = std::to_array<Unit>({
    {"kW/min", 1e3 / 60, true}, {"MW/min", 1e6 / 60, true}, {"kW/minute", 1e3 / 60}, {"MW/minute", 1e6 / 60},
    {"W/s", 1}, {"kW/s", 1e3}, {"MW/s", 1e6}});
constexpr auto kEnergyUnits = std::to_array<Unit>({{"J", 1, true}, {"joules", 1}, {"kJ", 1e3, true}, {"Wh", 3600}, {"kWh", 3.6e6}});
constexpr auto kVoltageUnits = std::to_array<Unit>({{"V", 1, true}, {"VAC", 1}, {"volt", 1}, {"volts", 1}, {"kV", 1e3}});
constexpr auto kCurrentUnits = std::to_array<Unit>({{"A", 1, true}, {"amp", 1}, {"amps", 1}, {"amperes", 1}});
constexpr auto kMassUnits = std::to_array<Unit>({{"kg", 1, true}, {"lb", 0.45359237}, {"t", 1e3}});
constexpr auto kDegreeUnits = std::to_array<Unit>({{"C", 1, true}, {"°C", 1}, {"F", 1}, {"°F", 1}});
// clang-format on

std::string written_units(const Measure& measure) {
  std::vector<std::string_view> spellings;
  for (const Unit& unit : measure.units) {
    if (unit.written) spellings.push_back(unit.spelling);
  }
  return fmt::format("{}", fmt::join(spellings, ", "));
}

// Splits "10,2 kW" into its number and the rest.
std::pair<double, std::string> split_number(const std::string& text) {
  Numeral numeral = read_numeral(text);
  if (numeral.grouped && numeral.mark == ',') {
    throw BadValue{
        fmt::format("is ambiguous: the comma in \"{}\" may mark thousands or decimals", text),
        fmt::format("write {} or {}", *numeral.grouped, numeral.value)};
  }
  return {numeral.value, std::move(numeral.rest)};
}

// A unit as the tables above have it: "Gbits / sec" is "Gbit/s", and "watts" is "W".
std::string usual_spelling(std::string spelling) {
  std::erase(spelling, ' ');
  // clang-format off
  constexpr auto kEndings = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"/second", "/s"}, {"/sec", "/s"}, {"bits/s", "bit/s"}, {"bits", "bit/s"}, {"bit", "bit/s"},
      {"bytes/s", "B/s"}, {"byte/s", "B/s"}, {"bytes", "B"}, {"byte", "B"}, {"flops/s", "FLOPS"},
      {"watts", "W"}, {"watt", "W"}, {"kilow", "kW"}, {"lbs", "lb"}, {"hrs", "h"}, {"hr", "h"}, {"mins", "min"},
      {"secs", "s"}, {"second", "s"}, {"usec", "us"}, {"msec", "ms"}, {"\u00BAc", "C"}, {"\u2103", "C"}});
  // clang-format on
  for (const auto& [typed, usual] : kEndings) {
    if (lowered(spelling).ends_with(typed))
      spelling.replace(spelling.size() - typed.size(), typed.size(), usual);
  }
  return spelling;
}

}  // namespace

const Measure kTime{"a time", kTimeUnits, "5 us"};
const Measure kLatency{"a time", kTimeUnits, "50 ms"};
const Measure kDeadline{"a time", kTimeUnits, "30 days"};
const Measure kSize{"a size", kSizeUnits, "80 GiB"};
const Measure kByteRate{"a bandwidth", kRateUnits<false>, "450 GB/s"};
const Measure kBitRate{"a bandwidth", kRateUnits<true>, "400 Gb/s"};
const Measure kFlopRate{"a FLOP rate", kFlopUnits, "989 TFLOP/s"};
const Measure kWattage{"a power", kPowerUnits, "700 W"};
const Measure kRamp{"a ramp rate", kRampUnits, "10 MW/min"};
const Measure kJoules{"a stored energy", kEnergyUnits, "65 J"};
const Measure kVoltage{"a voltage", kVoltageUnits, "415 V"};
const Measure kCurrent{"a current", kCurrentUnits, "32 A"};
const Measure kTemperature{"a temperature", kDegreeUnits, "25 C"};
const Measure kMass{"a weight", kMassUnits, "130 kg"};

double read_quantity(const Value& value, const Measure& measure) {
  const auto [number, typed] = split_number(value.text());
  std::string spelling = usual_spelling(typed);
  // A port's speed is often written "400G" or "400GbE", meaning gigabits a second.
  if (&measure == &kBitRate && (spelling == "G" || lowered(spelling) == "gbe")) spelling = "Gb/s";
  if (!std::isfinite(number)) {
    throw BadValue{fmt::format("must be {}, not {}", measure.name, value.toml()),
                   fmt::format("write a number and its unit, such as \"{}\"", measure.example)};
  }
  if (spelling.empty()) {
    throw BadValue{"needs a unit", fmt::format("write \"{} {}\", or another of {}", number,
                                               split_number(std::string(measure.example)).second,
                                               written_units(measure))};
  }
  std::vector<Unit> alike;  // equal but for their case
  for (const Unit& unit : measure.units) {
    if (unit.spelling == spelling) return number * unit.size;
    if (lowered(unit.spelling) == lowered(spelling)) alike.push_back(unit);
  }
  // Case tells bits from bytes, and milli from mega.
  if (alike.size() > 1) {
    throw BadValue{
        fmt::format("is ambiguous: \"{}\" may be bytes or bits", spelling),
        fmt::format("write {} for bytes, or {} for bits", alike[0].spelling, alike[1].spelling)};
  }
  if (alike.size() == 1 && lowered(spelling) != "mw") return number * alike[0].size;
  throw BadValue{
      fmt::format("must be {}, and \"{}\" is not a unit of that", measure.name, typed),
      fmt::format("use one of {}, as in \"{}\"", written_units(measure), measure.example)};
}

std::string write_quantity(double amount, const Measure& measure) {
  const Unit* chosen = nullptr;
  for (const Unit& unit : measure.units) {
    if (unit.written && (chosen == nullptr || amount >= unit.size)) chosen = &unit;
  }
  if (chosen == nullptr) throw std::logic_error("a measure needs a unit to be written in");
  return fmt::format("{:.12g} {}", amount / chosen->size, chosen->spelling);
}

std::optional<double> read_number(const Value& value) {
  if (value.as<std::string>() == nullptr) return value.number();
  const auto [number, rest] = split_number(value.text());
  return std::isfinite(number) && rest.empty() ? std::optional(number) : std::nullopt;
}

double read_count(const Value& value, bool binary) {
  const Numeral numeral = read_numeral(value.text());
  const bool whole = numeral.grouped && numeral.mark == ',' && numeral.rest.empty();
  auto [number, suffix] =
      whole ? std::pair{*numeral.grouped, numeral.rest} : split_number(value.text());
  for (const auto& [word, letter] :
       {std::pair{"million", "m"}, {"billion", "b"}, {"trillion", "t"}}) {
    if (lowered(suffix) == word) suffix = letter;
  }
  constexpr std::array<std::string_view, 5> kSuffixes{"", "k", "m", "b", "t"};
  const auto* found = std::find(kSuffixes.begin(), kSuffixes.end(), lowered(suffix));
  if (!std::isfinite(number) || found == kSuffixes.end()) {
    throw BadValue{fmt::format("must be a count, not {}", value.toml()),
                   binary ? R"(write a number, such as 8192 or "8k")"
                          : R"(write a number, with K, M, B or T if you like: "15T")"};
  }
  return number * std::pow(binary ? kKi : 1e3, found - kSuffixes.begin());
}

}  // namespace rackcast
