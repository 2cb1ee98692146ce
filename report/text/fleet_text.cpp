// A shared cluster, and a plan or a comparison of several.
#include <fmt/format.h>

#include "report/fleet_words.h"
#include "report/text/columns.h"
#include "report/text/text.h"
#include "text/words.h"

namespace rackcast {
namespace {

constexpr std::size_t kUsersInText = 5;

std::string headed(std::string_view title, const std::vector<Record>& rows) {
  return rows.empty() ? "" : fmt::format("\n{}\n{}", title, table_of(rows));
}

std::string fleet_evidence(const Field& fleet) {
  figure::Rows summary;
  for (const Tile& tile : words::fleet_tiles(fleet))
    summary.push_back({tile.label, fmt::format("{}{} {}", tile.figure,
                                               tile.label == "Site" ? "," : "", tile.detail)});
  std::vector<std::string> idle;
  for (const auto& [label, share] : words::idle_shares(fleet))
    idle.push_back(fmt::format("{} {}", figure::percent(share), label));
  if (!idle.empty()) summary.push_back({"Idle", words::listed(idle, "; ")});
  std::string out =
      "\n" + figure::columns(summary, "ll") + headed("Pools", words::pool_rows(fleet)) +
      headed("Demands", words::demand_rows(fleet)) +
      headed("Each on each pool", words::placing_rows(fleet)) +
      headed("Waits by size", words::waits_by(fleet, "sizes", kUsersInText * 2)) +
      headed("Waits of the largest users", words::waits_by(fleet, "users", kUsersInText)) +
      headed("Cash flow", words::cash_rows(fleet));
  const std::vector<std::string> obstacles = fleet["obstacles"].texts();
  for (std::size_t i = 1; i < obstacles.size(); ++i)
    out += "\n" + figure::paragraph(fmt::format("It also cannot work: {}.", obstacles[i]));
  for (const std::string& caveat : words::fleet_caveats(fleet))
    out += "\n" + figure::paragraph(caveat);
  return out;
}

}  // namespace

std::string render_fleet(const Field& fleet) {
  return fmt::format("{}\n{}, under {}\n\n{}{}", printable(fleet["name"].text()),
                     printable(fleet["design"].text()), fleet["queue.policy"].text(),
                     figure::paragraph(fleet["verdict"].text()), fleet_evidence(fleet));
}

std::string render_fleets(const Field& study) {
  const Field first = study["results"].first();
  std::string out = fmt::format("{}\n\n{}", printable(study["name"].text()),
                                figure::paragraph(study["verdict"].text()));
  if (first["offer"]) {
    std::vector<Record> rows;
    for (const Field& offer : study["results"].items()) {
      Record& row = rows.emplace_back(Record{{"Offer", offer["offer"].text()}});
      append(row, words::fleet_cells(offer));
    }
    return out + "\n" + table_of(rows) +
           fmt::format("\n{}: {}\n", printable(first["offer"].text()),
                       printable(first["design"].text())) +
           fleet_evidence(first);
  }
  const Field shown = first ? first : study["nearest"];
  return out + headed("The wait against the cost", words::option_rows(study["frontier"], shown)) +
         headed("With one node fewer or more", words::option_rows(study["rejected"], shown)) +
         fleet_evidence(shown);
}

}  // namespace rackcast
