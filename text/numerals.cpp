#include "text/numerals.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "text/document.h"
#include "text/quantity.h"
#include "text/unicode.h"

namespace rackcast {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

// Replaces typeset spaces, apostrophes, minus signs and full-width digits with ASCII.
std::string plain(std::string_view text) {
  std::string out = folded_width(text);
  for (const auto& [typeset, typed] :
       {std::pair<std::string_view, const char*>{"\u2019", "'"}, {"\u2212", "-"}}) {
    for (std::size_t at = 0; (at = out.find(typeset, at)) != std::string::npos;)
      out.replace(at, typeset.size(), typed);
  }
  return std::string(trimmed(out));
}

// Groups of three digits, or of two before the last, as in India.
bool is_grouped(std::string_view whole) {
  constexpr std::string_view kMarks = ".,' ";
  std::size_t at = whole.find_first_of(kMarks);
  if (at == std::string_view::npos) return true;
  if (at == 0 || at > 3 || whole[0] == '0') return false;
  for (const char mark = whole[at]; at < whole.size();) {
    const std::size_t next = std::min(whole.find_first_of(kMarks, at + 1), whole.size());
    if (whole[at] != mark || (next - at != 4 && (next - at != 3 || next == whole.size())))
      return false;
    at = next;
  }
  return true;
}

}  // namespace

Numeral read_numeral(std::string_view text) {
  const std::string all = plain(text);
  const std::size_t start = all.starts_with('-') || all.starts_with('+') ? 1 : 0;
  std::size_t end = start;
  while (end < all.size() &&
         (is_digit(all[end]) || all[end] == '.' || all[end] == ',' || all[end] == '_' ||
          ((all[end] == ' ' || all[end] == '\'') && is_digit(all[end + 1]))))
    ++end;
  std::string digits = all.substr(start, end - start);
  std::erase(digits, '_');
  std::string exponent;
  if (end + 1 < all.size() && (all[end] == 'e' || all[end] == 'E')) {
    exponent = all.substr(end, all.find_first_not_of("0123456789+-", end + 1) - end);
  }
  Numeral numeral{NAN, {}, 0, std::string(trimmed(all.substr(end + exponent.size())))};

  // The last mark is the decimal one, unless it is used twice.
  std::size_t point = digits.find_last_of(".,");
  if (point != std::string::npos) {
    numeral.mark = digits[point];
    if (digits.find(numeral.mark) != point) {
      numeral.mark = numeral.mark == ',' ? '.' : ',';
      point = std::string::npos;
    }
  }
  std::string whole = digits.substr(0, point);
  const std::string fraction = point == std::string::npos ? "" : digits.substr(point + 1);
  if (!is_grouped(whole)) return numeral;
  const bool ambiguous = fraction.size() == 3 && exponent.empty() && is_grouped(digits);
  std::erase_if(whole, [](char c) { return !is_digit(c); });
  const double sign = all.starts_with('-') ? -1 : 1;
  numeral.value = sign * parse_value(whole + "." + fraction + exponent).number().value_or(NAN);
  if (ambiguous) numeral.grouped = sign * parse_value(whole + fraction).number().value_or(NAN);
  return numeral;
}

void DecimalMark::foresee(const Numeral& numeral) {
  if (std::isnan(numeral.value) || numeral.grouped) return;
  if (shown_ == 0) shown_ = numeral.mark;
  has_whole_numbers_ = has_whole_numbers_ || (numeral.mark == 0 && numeral.value != 0);
}

double DecimalMark::read(const Numeral& numeral, char delimiter) {
  if (!numeral.grouped) {
    if (shown_ == 0) shown_ = numeral.mark;
    if (guessed_ != 0 && shown_ != 0 && shown_ != guessed_) {
      throw BadValue{
          fmt::format("this row's decimal mark is \"{}\", and the rows above were read with \"{}\"",
                      shown_, guessed_),
          "save the table without thousands separators, and with one decimal mark"};
    }
    return numeral.value;
  }
  // Spreadsheets part cells by semicolons where the comma is the decimal mark.
  if (shown_ == 0 && guessed_ == 0)
    guessed_ = delimiter == ';' && (numeral.mark == ',' || has_whole_numbers_) ? ',' : '.';
  return numeral.mark == (shown_ != 0 ? shown_ : guessed_) ? numeral.value : *numeral.grouped;
}

std::optional<std::string> DecimalMark::doubt() const {
  if (guessed_ == 0 || shown_ != 0) return std::nullopt;
  return fmt::format(
      "none of its cells shows the decimal mark, so 1{}250 is taken for 1.25, and "
      "1{}250 for 1250",
      guessed_, guessed_ == '.' ? ',' : '.');
}

}  // namespace rackcast
