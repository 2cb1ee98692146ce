#include "report/export/spreadsheet.h"

#include <fmt/format.h>
#include <unistd.h>
#include <xlsxwriter.h>

#include <cstring>
#include <fstream>
#include <sstream>
#include <utility>

#include "text/diagnostic.h"

namespace rackcast {
namespace {

// 2000-01-01, in place of the time of writing, so that the same input gives the same bytes.
constexpr std::time_t kCreated = 946684800;

[[noreturn]] void refuse_workbook(std::string_view why) {
  throw InputError(fmt::format("cannot put the workbook together: {}", why),
                   "check that the folder for temporary files, TMPDIR, is there and has room");
}

void check_cell(lxw_error error) {
  if (error == LXW_ERROR_MAX_STRING_LENGTH_EXCEEDED)
    throw InputError("a name is longer than a workbook's cell holds",
                     "keep it to 32,767 characters");
  if (error != LXW_NO_ERROR) refuse_workbook(lxw_strerror(error));
}

}  // namespace

Spreadsheet::Spreadsheet() {
  std::error_code error;
  path_ = std::filesystem::temp_directory_path(error) / "rackcast-XXXXXX";
  if (error) refuse_workbook(error.message());
  const int file = mkstemp(path_.data());
  if (file < 0) refuse_workbook(std::strerror(errno));
  close(file);
  book_ = workbook_new(path_.c_str());
  if (book_ == nullptr) throw std::bad_alloc();
  lxw_doc_properties properties{};
  properties.created = kCreated;
  workbook_set_properties(book_, &properties);
}

Spreadsheet::~Spreadsheet() {
  if (book_ != nullptr) workbook_close(book_);
  unlink(path_.c_str());
}

lxw_format* Spreadsheet::format_of(const CellStyle& style) {
  lxw_format*& format = formats_[style];
  if (format != nullptr) return format;
  format = workbook_add_format(book_);
  if (!style.number_format.empty()) format_set_num_format(format, style.number_format.c_str());
  if (style.bold) format_set_bold(format);
  if (style.input) format_set_font_color(format, LXW_COLOR_BLUE);
  if (style.right) {
    format_set_align(format, LXW_ALIGN_RIGHT);
  } else if (style.number_format == "@") {
    format_set_indent(format, 1);
  }
  return format;
}

void Spreadsheet::add_sheet(const char* name, const std::vector<double>& widths, int frozen) {
  sheet_ = workbook_add_worksheet(book_, name);
  for (lxw_col_t column = 0; const double width : widths) {
    check_cell(worksheet_set_column(sheet_, column, column, width, nullptr));
    ++column;
  }
  if (frozen > 0) worksheet_freeze_panes(sheet_, frozen, 0);
  worksheet_set_landscape(sheet_);
  worksheet_fit_to_pages(sheet_, 1, 0);
}

void Spreadsheet::text(char column, int row, const std::string& text, const CellStyle& style) {
  // The format of text keeps it so even when its cell is edited.
  CellStyle as_text = style;
  as_text.number_format = "@";
  // The library takes a string that starts with <r> and ends with </r> for its own markup.
  const std::string shown = printable(text) + (text.starts_with("<r>") ? " " : "");
  check_cell(
      worksheet_write_string(sheet_, row - 1, column - 'A', shown.c_str(), format_of(as_text)));
}

void Spreadsheet::headings(int row, const std::vector<std::string>& headings,
                           std::string_view align) {
  for (std::size_t i = 0; i < headings.size(); ++i)
    text(static_cast<char>('A' + i), row, headings[i], {.bold = true, .right = align.at(i) == 'r'});
}

void Spreadsheet::number(char column, int row, double number, const CellStyle& style) {
  check_cell(worksheet_write_number(sheet_, row - 1, column - 'A', number, format_of(style)));
}

void Spreadsheet::formula(char column, int row, const std::string& formula, double value,
                          const CellStyle& style) {
  check_cell(worksheet_write_formula_num(sheet_, row - 1, column - 'A', formula.c_str(),
                                         format_of(style), value));
}

void Spreadsheet::allow_only(char column, int row, double least, double most) {
  std::string message = fmt::format("Give {:g} to {:g}.", least, most);
  lxw_data_validation range{};
  range.validate = LXW_VALIDATION_TYPE_DECIMAL;
  range.criteria = LXW_VALIDATION_CRITERIA_BETWEEN;
  range.minimum_number = least;
  range.maximum_number = most;
  range.error_message = message.data();
  check_cell(worksheet_data_validation_cell(sheet_, row - 1, column - 'A', &range));
}

std::string Spreadsheet::bytes() && {
  check_cell(workbook_close(std::exchange(book_, nullptr)));
  std::ostringstream all;
  all << std::ifstream(path_, std::ios::binary).rdbuf();
  return all.str();
}

}  // namespace rackcast
