#include "io/html/words.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "io/report/text.h"

namespace rackcast::html {

std::string days(const Field& field) {
  return field.is_number() ? figure::of(field.number() * kDay) : "";
}
std::string percent(const Field& field) {
  return field.is_number() ? figure::percent(field.number()) : "";
}
std::string count(const Field& field) {
  return field.is_number() ? figure::count(field.number()) : "";
}
std::string whole(const Field& field) {
  return field.is_number() ? figure::whole(field.number()) : "";
}

std::string currency_of(const Field& run) { return run["scenario.cost.currency"].text(); }

std::string money(const std::string& currency, double amount) {
  Costs costs;
  costs.currency = currency;
  // The price of a kWh is less than a cent from the next.
  if (amount > 0 && amount < 1)
    return currency == "USD" ? "$" + figure::plain(amount) : figure::plain(amount) + " " + currency;
  return figure::money(costs, amount);
}

std::string money(const Field& run, double amount) { return money(currency_of(run), amount); }

std::string money(const Field& run, const Field& amount) {
  return amount.is_number() ? money(run, amount.number()) : "";
}

std::string label_of(std::string_view key) {
  static const std::map<std::string_view, std::string_view> kLabels{
      {"host", "host speed"},
      {"gpu_flops", "GPU FLOP/s"},
      {"scale_up_bandwidth", "scale-up bandwidth"},
      {"nic_speed", "NIC speed"},
      {"in_band", "in-band network"},
      {"out_of_band", "out-of-band network"},
      {"racks", "racks and PDUs"},
      {"existing", "existing equipment"},
      {"images_per_s", "images a second"},
      {"kv_cache", "KV cache"},
      {"other", "buffers, slack and runtime"}};
  if (const auto found = kLabels.find(key); found != kLabels.end())
    return std::string(found->second);
  std::string words(key);
  std::replace(words.begin(), words.end(), '_', ' ');
  return words;
}

std::string activity_label_of(std::string_view key) {
  for (const Activity activity : all_of_enum<Activity>()) {
    if (name_of(activity) == key) return activity_label(activity);
  }
  return label_of(key);
}

std::string capitalised(std::string text) {
  const bool a_key = text.find_first_of("._") < text.find(' ');
  if (!text.empty() && !a_key)
    text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
  return text;
}

std::string listed(const std::vector<std::string>& parts, std::string_view between) {
  std::string out;
  for (const std::string& part : parts) {
    if (!part.empty()) out.append(out.empty() ? "" : between).append(part);
  }
  return out;
}

std::string phrase(std::string_view pattern, const std::string& figure) {
  return figure.empty() ? "" : fmt::format(fmt::runtime(pattern), figure);
}

Field gpus_of(const Field& run) {
  for (const char* key : {"inference.gpus", "scenario.training.gpus"}) {
    if (run[key].is_number()) return run[key];
  }
  return run["scenario.cluster.gpus"];
}

std::string hardware_of(const Field& run) {
  return listed({whole(gpus_of(run)), run["scenario.gpu.name"].text()}, " x ");
}

std::string layout_of(const Field& run) {
  if (run["scenario.phase"]) return "";
  const Field layout = run["layout"];
  const auto above_one = [&](const char* name, const std::string& key) {
    return layout[key].number() > 1 ? fmt::format("{} {}", name, whole(layout[key])) : "";
  };
  const auto unless = [&](const char* usual, const char* pattern, const char* key) {
    return layout[key].text() == usual || run["inference"] ? ""
                                                           : phrase(pattern, layout[key].text());
  };
  std::vector<std::string> sizes;
  for (const char* name : {"TP", "CP", "PP", "DP"}) sizes.push_back(above_one(name, lowered(name)));
  return listed({gpus_of(run).number() == 1 ? "one GPU" : listed(sizes, " x "),
                 above_one("EP", "ep"), above_one("VPP", "vpp"),
                 above_one("microbatch", "micro_batch"), unless("1", "ZeRO {}", "zero"),
                 unless("none", "recompute {}", "recompute"), unless("1f1b", "{}", "schedule")});
}

Speed speed_of(const Field& run) {
  for (const char* key : {"inference.tokens_per_s", "step.tokens_per_s"}) {
    if (run[key].number() > 0) return {run[key].number(), "tokens/s"};
  }
  return {run["step.samples_per_s"].number(), run["scenario.phase"] ? "steps/s" : "images/s"};
}

bool works(const Field& run) { return run["obstacles"].items().empty(); }

}  // namespace rackcast::html
