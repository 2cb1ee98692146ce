// An .xlsx file, cell by cell. Rows count from 1, as formulas have them, and columns are letters.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

struct lxw_format;
struct lxw_workbook;
struct lxw_worksheet;

namespace rackcast {

struct CellStyle {
  std::string number_format = {};
  bool bold = false;
  bool input = false;  // in blue, as a figure that is meant to be changed
  bool right = false;  // of text; a number is always so

  bool operator<(const CellStyle& b) const {
    return std::tie(number_format, bold, input, right) <
           std::tie(b.number_format, b.bold, b.input, b.right);
  }
};

// Each of these throws InputError if the library fails.
class Spreadsheet {
 public:
  Spreadsheet();
  ~Spreadsheet();
  Spreadsheet(const Spreadsheet&) = delete;
  Spreadsheet& operator=(const Spreadsheet&) = delete;

  // The cells that follow go on it. Its first `frozen` rows stay in view.
  void add_sheet(const char* name, const std::vector<double>& widths, int frozen = 0);
  // It stays text, whatever it looks like.
  void text(char column, int row, const std::string& text, const CellStyle& style = {});
  // `align` has an 'l' or an 'r' for each.
  void headings(int row, const std::vector<std::string>& headings, std::string_view align);
  void number(char column, int row, double number, const CellStyle& style);
  // `value` is its result, for a reader that does not calculate.
  void formula(char column, int row, const std::string& formula, double value,
               const CellStyle& style);
  void allow_only(char column, int row, double least, double most);

  std::string bytes() &&;

 private:
  lxw_format* format_of(const CellStyle& style);

  std::string path_;  // the library writes only to a file
  lxw_workbook* book_ = nullptr;
  lxw_worksheet* sheet_ = nullptr;
  std::map<CellStyle, lxw_format*> formats_;
};

}  // namespace rackcast
