// Numbers with the thousands separators and decimal marks of any locale.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace rackcast {

struct Numeral {
  double value = 0;  // NaN if the text does not start with a number
  // Set where one mark stands before three digits, as in 1,024 or 1.024: the value if the mark is a
  // thousands separator. `value` then reads it as a decimal mark.
  std::optional<double> grouped;
  char mark = 0;     // that ambiguous mark; else the text's decimal mark, if it shows one
  std::string rest;  // its unit
};

Numeral read_numeral(std::string_view text);

// The decimal mark of a table that is read as a stream. Alone, 1,250 may be 1.25 or 1250; a cell
// such as 0,5 or 1.234.567 says which.
class DecimalMark {
 public:
  // Learns from a cell that is read later.
  void foresee(const Numeral& numeral);
  // Throws BadValue if the cell shows that one before it was misread.
  double read(const Numeral& numeral, char delimiter);
  // Whether a number with no comma in it is read as C reads it.
  bool is_point() const { return shown_ == '.'; }
  // Set if a cell was read by a guess that none bore out.
  std::optional<std::string> doubt() const;

 private:
  char shown_ = 0;
  char guessed_ = 0;
  bool has_whole_numbers_ = false;
};

}  // namespace rackcast
