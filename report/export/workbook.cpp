#include "report/export/workbook.h"

#include <fmt/format.h>

#include "report/export/spreadsheet.h"
#include "text/words.h"

namespace rackcast {
namespace {

// On the Summary sheet.
constexpr int kYearsRow = 11;
constexpr int kRateRow = 12;
constexpr int kFirstAccountRow = 15;
// On the others.
constexpr int kFirstLineRow = 3;
constexpr int kFirstYearRow = 2;
// Lines that are added to the bill count up to this many rows below it.
constexpr int kSpareLines = 1000;
// The cash flow has rows for this many years, so that the period can be lengthened.
constexpr int kLeastYears = 15;

CellStyle amount_style() { return {"#,##0;-#,##0;"}; }
CellStyle total_style() { return {"#,##0", true}; }
CellStyle input_style(std::string format) { return {std::move(format), false, true}; }

class LedgerBook {
 public:
  LedgerBook(const Ledger& ledger, const Costs& terms)
      : ledger_(ledger), terms_(terms), flow_(cash_flow(ledger)) {
    for (const Account& account : ledger) lines_ += static_cast<int>(account.lines.size());
    last_year_ = std::max(flow_.back().year, kLeastYears);
  }

  std::string bytes(const std::string& title) && {
    add_summary(title);
    add_accounts();
    add_bill();
    add_cash_flow();
    return std::move(book_).bytes();
  }

 private:
  std::string bill_column(char column) const {
    return fmt::format("Bill!${0}${1}:${0}${2}", column, kFirstLineRow,
                       kFirstLineRow + lines_ + kSpareLines);
  }
  std::string account_column(char column) const {
    return fmt::format("Summary!${0}${1}:${0}${2}", column, kFirstAccountRow,
                       kFirstAccountRow + std::max<std::size_t>(ledger_.size(), 1) - 1);
  }
  static std::string term(int row) { return fmt::format("Summary!$B${}", row); }

  void add_summary(const std::string& title) {
    book_.add_sheet("Summary", {34, 16, 12, 16, 16, 16, 16, 16});
    book_.text('A', 1, title, {.bold = true});
    book_.text('A', 2, "Change a figure in blue, here or on the Bill, and the totals follow.");
    const auto total = [&](int row, const char* label, const std::string& formula, double value) {
      book_.text('A', row, label);
      book_.formula('B', row, formula, value, total_style());
      book_.text('C', row, terms_.currency);
    };
    const auto flow = [&](char column) {
      return fmt::format(R"xl(=IF(MAX({3})>{4},"over {4} years",SUM('Cash flow'!{0}{1}:{0}{2})))xl",
                         column, kFirstYearRow, kFirstYearRow + last_year_, account_column('H'),
                         last_year_);
    };
    double running = 0;
    double paid = 0;
    for (const Account& account : ledger_) running += account.running();
    for (const CashYear& year : flow_) paid += year.net();
    total(4, "To buy", fmt::format("=SUM({})", bill_column('F')), flow_.front().capital);
    total(5, "To run and rent, a year", fmt::format("=SUM({})", bill_column('G')), running);
    total(6, "Paid in all", flow('F'), paid);
    total(7, "Present cost", flow('G'), present_value(flow_));
    book_.text('A', 8, "Left out, for want of a pool's number");
    book_.formula(
        'B', 8,
        fmt::format("=ROUND(B4+B5-SUM({})-SUM({}),2)", account_column('F'), account_column('G')), 0,
        {"#,##0"});

    book_.text('A', kYearsRow - 1, "Terms", {.bold = true});
    book_.text('A', kYearsRow, "Years of service");
    book_.number('B', kYearsRow, terms_.years, input_style("General"));
    book_.allow_only('B', kYearsRow, 0.01, last_year_);
    book_.text('A', kRateRow, "Discount rate");
    book_.number('B', kRateRow, terms_.discount_rate, input_style("0.0%"));
    book_.allow_only('B', kRateRow, 0, 1);
  }

  void add_accounts() {
    book_.headings(kFirstAccountRow - 1,
                   {"Pool", "Its number", "Rented", "Committed years", "Resale", "To buy", "A year",
                    "Years paid"},
                   "lrrrrrrr");
    for (int row = kFirstAccountRow; const Account& account : ledger_) {
      book_.text('A', row, account.name.empty() ? "The cluster" : account.name);
      book_.number('B', row, row - kFirstAccountRow + 1, {});
      book_.number('C', row, account.rented() ? 1 : 0, {R"("yes";;"no")"});
      if (account.rented()) {
        book_.number('D', row, account.costs.term / kYear, input_style("General"));
        book_.allow_only('D', row, 0, last_year_);
      } else {
        book_.number('E', row, account.costs.resale, input_style("0%"));
        book_.allow_only('E', row, 0, 1);
      }
      const auto sum = [&](char column) {
        return fmt::format("=SUMIF({},B{},{})", bill_column('A'), row, bill_column(column));
      };
      book_.formula('F', row, sum('F'), account.capital(), amount_style());
      book_.formula('G', row, sum('G'), account.running(), amount_style());
      book_.formula('H', row, fmt::format("=MAX({},D{})", term(kYearsRow), row), account.years(),
                    {});
      ++row;
    }
  }

  void add_bill() {
    book_.add_sheet("Bill", {6, 22, 44, 14, 16, 16, 16, 30}, kFirstLineRow - 1);
    book_.text('A', 1,
               fmt::format("In {}. A line that you add needs its pool's number, from the Summary.",
                           terms_.currency));
    book_.headings(kFirstLineRow - 1,
                   {"Pool", "For", "Item", "Quantity", "Unit price", "To buy", "A year", "Price"},
                   "rllrrrrl");
    int row = kFirstLineRow;
    for (int number = 1; const Account& account : ledger_) {
      for (const CostLine& line : account.lines) add_line(row++, number, account, line);
      ++number;
    }
  }

  void add_line(int row, int number, const Account& account, const CostLine& line) {
    const CellStyle price = input_style(line.unit.amount < 1 ? "0.0000" : "#,##0.00");
    book_.number('A', row, number, {});
    book_.text('B', row, words::label_of(line.group));
    book_.text('C', row, line.name);
    book_.number('D', row, line.quantity, input_style("#,##0"));
    if (line.of_capital > 0 && account.capital() > 0) {
      book_.formula(
          'E', row,
          fmt::format("={:g}*Summary!$F${}", line.of_capital, kFirstAccountRow + number - 1),
          line.unit.amount, {price.number_format});
    } else {
      book_.number('E', row, line.unit.amount, price);
    }
    book_.formula(line.yearly ? 'G' : 'F', row, fmt::format("=D{0}*E{0}", row), line.total(),
                  amount_style());
    book_.text('H', row, basis_of(line));
  }

  void add_cash_flow() {
    book_.add_sheet("Cash flow", {8, 16, 16, 16, 16, 16, 16}, 1);
    book_.headings(1, {"Year", "Capital", "Operating", "Rent", "Resale", "Net", "Present value"},
                   "rrrrrrr");
    for (int year = 0; year <= last_year_; ++year) {
      const int row = kFirstYearRow + year;
      const CashYear paid = year < std::ssize(flow_) ? flow_[year] : CashYear{};
      // The share of this year for which each pool is paid, from 0 to 1.
      const std::string share = fmt::format("(({0}>A{1}-1)*({0}-A{1}+1)-({0}>A{1})*({0}-A{1}))",
                                            account_column('H'), row);
      const auto yearly = [&](int rented) {
        return fmt::format("=SUMPRODUCT(({}={})*{}*{})", account_column('C'), rented,
                           account_column('G'), share);
      };
      book_.number('A', row, year, {});
      if (year == 0) {
        book_.formula('B', row, fmt::format("=SUM({})", account_column('F')), paid.capital,
                      amount_style());
      } else {
        book_.formula('C', row, yearly(0), paid.operating, amount_style());
        book_.formula('D', row, yearly(1), paid.rent, amount_style());
        book_.formula('E', row,
                      fmt::format("=IF(A{}=ROUNDUP({},0),SUMPRODUCT({}*{}),0)", row,
                                  term(kYearsRow), account_column('F'), account_column('E')),
                      paid.resale, amount_style());
      }
      book_.formula('F', row, fmt::format("=B{0}+C{0}+D{0}-E{0}", row), paid.net(), amount_style());
      book_.formula('G', row, fmt::format("=F{0}/(1+{1})^A{0}", row, term(kRateRow)),
                    paid.present(), amount_style());
    }
    book_.text('A', kFirstYearRow + last_year_ + 2,
               "Year 0 is the day of the order. All else is paid at a year's end.");
  }

  const Ledger& ledger_;
  const Costs& terms_;
  CashFlow flow_;
  int lines_ = 0;
  int last_year_ = 0;
  Spreadsheet book_;
};

}  // namespace

std::string ledger_workbook(const std::string& title, const Ledger& ledger, const Costs& terms) {
  return LedgerBook(ledger, terms).bytes(title);
}

}  // namespace rackcast
