// Quantities and counts as people write them.
#pragma once

#include <span>

#include "sim/units.h"
#include "text/document.h"

namespace rackcast {

// A value that cannot be read. The caller knows its key and its place.
struct BadValue {
  std::string complaint;  // follows the key: "needs a unit"
  std::string remedy;
};

struct Unit {
  std::string_view spelling;
  double size;
  bool written = false;  // also used for output
};

struct Measure {
  std::string_view name;  // "a bandwidth"
  std::span<const Unit> units;
  std::string_view example;
};

extern const Measure kTime;
extern const Measure kLatency;  // times too, with other likely units
extern const Measure kDeadline;
extern const Measure kSize;
extern const Measure kByteRate;
extern const Measure kBitRate;  // reads as kByteRate does, but is written in bits
extern const Measure kFlopRate;
extern const Measure kWattage;
extern const Measure kRamp;
extern const Measure kJoules;
extern const Measure kVoltage;
extern const Measure kCurrent;
extern const Measure kMass;
extern const Measure kTemperature;  // in the degrees written

// In base units. Throws BadValue.
double read_quantity(const Value& value, const Measure& measure);
std::string write_quantity(double amount, const Measure& measure);

// A number, or text that holds only one. Throws BadValue if its separators are ambiguous.
std::optional<double> read_number(const Value& value);

// A number, or one with K, M, B or T: powers of 1,000, or of 1,024 if `binary`. Throws BadValue.
double read_count(const Value& value, bool binary);

}  // namespace rackcast
