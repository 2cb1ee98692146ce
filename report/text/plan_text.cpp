
#include <fmt/format.h>

#include "report/records.h"
#include "report/text/columns.h"
#include "report/text/text.h"
#include "text/view.h"
#include "text/words.h"

namespace rackcast {

namespace {

std::string frontier_text(const Field& plan) {
  const Wording wording = plan.view().wording();
  const auto priced = [&](const Field& amount) {
    return figure::in_currency(plan["currency"].text(), amount.number());
  };
  std::vector<Record> records;
  for (const Field& design : plan["frontier"].items()) {
    const char* verdict = design["is_best"].flag()        ? "the plan"
                          : design["meets_limits"].flag() ? ""
                                                          : "late";
    records.push_back({{"Cluster", design["design"].text()},
                       {std::string(wording.time.heading),
                        words::formatted(plan, design[wording.time.design_key])},
                       {std::string(wording.cost.heading), priced(design[wording.cost.design_key])},
                       {"Capital", design["rented"].flag() ? "rented" : priced(design["capex"])},
                       {"Energy", words::said<Joules>(design["energy_j"])},
                       {"To provision", words::said<Watts>(design["facility_provisioned_w"])},
                       {"", verdict}});
  }
  if (records.empty()) return "";
  return fmt::format("\nCost against time, of {} clusters tried\n", plan["tried"].text()) +
         table_of(records);
}

}  // namespace

std::string render_plan(const Field& plan) {
  const Field best = plan["results"].first();
  std::string out = figure::paragraph(plan["verdict"].text()) + frontier_text(plan);
  figure::Rows losers;
  for (const Field& design : plan["rejected"].items())
    losers.push_back({design["design"].text(), design["reason"].text()});
  if (!losers.empty())
    out += fmt::format("\nWhy {} lost\n", best ? "the others" : "each") +
           figure::columns(losers, "ll");
  if (best) return out + "\n" + render_run_summary(best);
  return plan["nearest"] ? out + "\nThe nearest:\n" + render_run_summary(plan["nearest"]) : out;
}

}  // namespace rackcast
