// What could change a decision: one bar for each factor, the widest first.
#include <fmt/format.h>

#include <map>

#include "models/facility/sensitivity.h"
#include "report/html/charts.h"
#include "report/html/reader_pages.h"

namespace rackcast::html {
namespace {

// A factor that moves the figure by less than this is left out.
constexpr double kLeastSwing = 0.002;

struct Swing {
  std::string what;   // "Prices"
  std::string range;  // "-25% to +30%"
  double at_low = 0;
  double at_high = 0;

  double width() const { return std::abs(at_high - at_low); }
};

std::string factor_name(const Field& change) {
  static const std::map<std::string, std::string> kNames{{"electricity", "Electricity's price"},
                                                         {"space", "The hall's rent"},
                                                         {"years", "Years of service"}};
  const auto found = kNames.find(change["factor"].text());
  return found == kNames.end() ? capitalised(change["factor"].text()) : found->second;
}

std::string range_of(const Field& change) {
  return fmt::format("{} to {}", figure::gain(change["low"].number()),
                     figure::gain(change["high"].number()));
}

std::vector<Swing> cost_swings(const Field& result, double cost) {
  std::vector<Swing> swings;
  for (const Field& change : result["cost.sensitivity"].items()) {
    swings.push_back({factor_name(change), range_of(change), cost * change["cost_at_low"].number(),
                      cost * change["cost_at_high"].number()});
  }
  return swings;
}

// The same count of the same node, at the same price. That price then moves for both or for
// neither.
bool have_same_servers(const Field& a, const Field& b) {
  const auto servers = [](const Field& result) {
    std::string lines;
    for (const Field& item : result["cost.items"].items()) {
      if (item["group"].text() == "nodes" && item["total"].number() > 0)
        lines += item["name"].text() + item["quantity"].text() + item["total"].text();
    }
    return lines;
  };
  return !servers(a).empty() && servers(a) == servers(b);
}

// The prices of all but its servers. The cost is linear in the capital, and enters `ratio` to the
// power of `side`.
Swing beside_servers(const NamedRun& option, const Field& prices, double ratio, int side) {
  const double capital = option.run["cost.capex"].number();
  const double share = (prices["cost_at_high"].number() - 1) / (prices["high"].number() - 1);
  double rest = 0;
  double low = 0;
  double high = 0;
  for (const Field& item : option.run["cost.items"].items()) {
    if (item["yearly"].flag() || item["group"].text() == "nodes") continue;
    const bool quoted = item["basis"].text() == "quoted";
    rest += item["total"].number();
    low += item["total"].number() * (quoted ? kLowQuote : kLowEstimate);
    high += item["total"].number() * (quoted ? kHighQuote : kHighEstimate);
  }
  const auto at = [&](double moved) {
    return ratio * std::pow(1 + share * (moved - rest) / capital, side);
  };
  return {
      "The network and storage of " + option.name,
      rest > 0 ? fmt::format("{} to {}", figure::gain(low / rest), figure::gain(high / rest)) : "",
      at(low), at(high)};
}

// Each one's prices move apart from the other's, and all else moves for both together.
std::vector<Swing> margin_swings(const NamedRun& chosen, const Rival& rival) {
  const std::vector<Field> own = chosen.run["cost.sensitivity"].items();
  const std::vector<Field> other = rival.option.run["cost.sensitivity"].items();
  std::vector<Swing> swings;
  for (std::size_t i = 0; i < std::min(own.size(), other.size()); ++i) {
    const auto add = [&](std::string what, const Field& range, bool moves_own, bool moves_other) {
      const auto at = [&](const char* end) {
        return rival.cost_ratio * (moves_other ? other[i][end].number() : 1) /
               (moves_own ? own[i][end].number() : 1);
      };
      swings.push_back({std::move(what), range_of(range), at("cost_at_low"), at("cost_at_high")});
    };
    const std::string factor = own[i]["factor"].text();
    if (factor == "prices" && have_same_servers(chosen.run, rival.option.run)) {
      swings.push_back(beside_servers(chosen, own[i], rival.cost_ratio, -1));
      swings.push_back(beside_servers(rival.option, other[i], rival.cost_ratio, 1));
    } else if (factor == "prices") {
      add("The prices of " + chosen.name, own[i], true, false);
      add("The prices of " + rival.option.name, other[i], false, true);
    } else if (factor == "speed" && rival.speed_band) {
      const auto [slow, fast] = *rival.speed_band;
      swings.push_back({"Speed, against the other's",
                        fmt::format("{} to {}", figure::gain(slow / rival.cost_ratio),
                                    figure::gain(fast / rival.cost_ratio)),
                        slow, fast});
    } else {
      add(factor_name(own[i]), own[i]["low"].number() < 1 ? own[i] : other[i], true, true);
    }
  }
  return swings;
}

// `origin` is taken from each figure before it is drawn.
template <class Say>
Html draw_swings(std::vector<Swing>& swings, double base, double origin, const Limit& line,
                 const std::string& quantity, const AxisUnits& units, Say say) {
  std::vector<std::string> slight;
  std::erase_if(swings, [&](const Swing& swing) {
    if (swing.width() > base * kLeastSwing) return false;
    slight.push_back(swing.what);
    return true;
  });
  std::stable_sort(swings.begin(), swings.end(),
                   [](const Swing& a, const Swing& b) { return a.width() > b.width(); });
  Bars bars{{}, {"at the low end of its range", "at the high end"}, line};
  double least = line.at;
  double most = line.at;
  for (const Swing& swing : swings) {
    Bar& bar =
        bars.rows.emplace_back(Bar{fmt::format("{}, {}", swing.what, swing.range),
                                   fmt::format("{} to {}", say(swing.at_low), say(swing.at_high))});
    for (const double end : {swing.at_low, swing.at_high}) {
      bar.spans.push_back({std::min(base, end) - origin, std::max(base, end) - origin,
                           static_cast<int>(bar.spans.size())});
      least = std::min(least, bar.spans.back().from);
      most = std::max(most, bar.spans.back().to);
    }
  }
  if (swings.empty()) return {};
  return markup("<div class=\"tornado\">\n{}</div>\n",
                draw(bars, Axis::between(quantity, units, least, most))) +
         (slight.empty() ? Html{}
                         : note(fmt::format("These hardly move it: {}.", listed(slight, "; "))));
}

}  // namespace

Html tornado(const Decision& decision) {
  const Field chosen = decision.chosen();
  if (!decision.rival) {
    const PlainWords plain = plainly(chosen);
    const auto say = [&](double amount) { return money(chosen, amount); };
    std::vector<Swing> swings = cost_swings(chosen, plain.cost);
    return draw_swings(swings, plain.cost, 0, {"as predicted, " + say(plain.cost), plain.cost},
                       "Cost of " + plain.work, multiples_of(currency_of(chosen)), say);
  }
  const Rival& rival = *decision.rival;
  std::vector<Swing> swings = margin_swings(decision.options.front(), rival);
  Html chart = draw_swings(swings, rival.cost_ratio, 1, {"they cost the same", 0},
                           fmt::format("How much more {} costs", rival.option.name), kPercentUnits,
                           figure::gain);
  const bool crosses = std::any_of(swings.begin(), swings.end(), [](const Swing& swing) {
    return std::min(swing.at_low, swing.at_high) < 1;
  });
  if (chart.code.empty()) return chart;
  return paragraph(crosses ? "A bar that crosses the dashed line would change the choice."
                           : "None of these alone changes the choice.") +
         chart;
}

}  // namespace rackcast::html
