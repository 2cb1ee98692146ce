#include "text/words.h"

#include <fmt/format.h>

namespace rackcast::words {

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

std::string currency_of(const Field& run) {
  return run[run["cost"] ? "cost.currency" : "scenario.cost.currency"].text();
}

std::string money(const std::string& currency, double amount) {
  // Prices of a kWh differ by less than a cent, so small amounts keep three figures.
  if (amount > 0 && amount < 1)
    return currency == "USD" ? "$" + figure::plain(amount) : figure::plain(amount) + " " + currency;
  return figure::in_currency(currency, amount);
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
      {"nic_speed", "NIC speed (with its PCIe)"},
      {"in_band", "in-band network"},
      {"out_of_band", "out-of-band network"},
      {"racks", "racks, PDUs and CDUs"},
      {"existing", "existing equipment"},
      {"images_per_s", "images a second"},
      {"scale_up", "scale-up"},
      {"pcie", "PCIe"},
      {"nic", "NIC"},
      {"leaf_spine", "leaf to spine"},
      {"spine_core", "spine to core"},
      {"site", "between sites"},
      {"kv_cache", "KV cache"},
      {"other", "buffers, slack and runtime"}};
  if (const auto found = kLabels.find(key); found != kLabels.end())
    return std::string(found->second);
  std::string words(key);
  std::replace(words.begin(), words.end(), '_', ' ');
  return words;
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

bool works(const Field& run) { return run["obstacles"].items().empty(); }

std::string plain(const Field& field) {
  return field.is_number() ? figure::plain(field.number()) : "";
}

std::string counted(const Field& field, std::string_view one, std::string_view many) {
  return figure::counted(field.number(), one, many);
}

std::string price(const Field& run, const Field& amount) {
  return amount.is_number() ? figure::in_currency(currency_of(run), amount.number()) : "";
}

std::string basis_of_prices(const Field& run) {
  bool quoted = false;
  bool estimated = false;
  for (const Field& item : run["cost.items"].items()) {
    if (item["total"].number() > 0) (item["basis"].text() == "quoted" ? quoted : estimated) = true;
  }
  return !estimated ? "quoted" : quoted ? "partly estimated" : "estimated";
}

std::string activity_label_of(std::string_view key) {
  static const std::map<std::string_view, std::string_view> kLabels{
      {"recompute", "recomputation"},
      {"host", "waiting for the host"},
      {"tp", "tensor-parallel traffic"},
      {"cp", "context-parallel traffic"},
      {"ep", "expert-parallel traffic"},
      {"dp", "data-parallel traffic"},
      {"pp", "pipeline traffic"},
      {"offload", "the host and its copies"},
      {"bubble", "bubble and other waits"},
      {"input", "waiting for input"},
      {"exchange", "halos and collectives"},
      {"allowance", "the production allowance"}};
  const auto found = kLabels.find(key);
  return found != kLabels.end() ? std::string(found->second) : label_of(key);
}

std::string formatted(const Field& run, const Field& value) {
  if (!value.is_number() || value.metric() == nullptr) return value.text();
  switch (value.metric()->format) {
    case Metric::Format::kCount:
      return count(value);
    case Metric::Format::kPlain:
      return plain(value);
    case Metric::Format::kWhole:
      return whole(value);
    case Metric::Format::kPercent:
      return percent(value);
    case Metric::Format::kSeconds:
      return said<Seconds>(value);
    case Metric::Format::kDays:
      return days(value);
    case Metric::Format::kBytes:
      return said<Bytes>(value);
    case Metric::Format::kWatts:
      return said<Watts>(value);
    case Metric::Format::kKwh:
      return figure::of(Joules{value.number() * 3.6e6});
    case Metric::Format::kMoney:
      return price(run, value);
  }
  return value.text();
}

Record tabulated(const Field& run, std::initializer_list<std::string_view> keys) {
  Record record;
  for (const std::string_view key : keys) {
    const Field value = run[key];
    if (value)
      record.emplace_back(value.metric() != nullptr ? value.metric()->title : key,
                          formatted(run, value));
  }
  return record;
}

std::string band_of_days(const Field& training) {
  if (!training["days_low"]) return "";
  std::string low = days(training["days_low"]);
  const std::string high = days(training["days_high"]);
  if (const std::string unit = high.substr(high.rfind(' ')); low.ends_with(unit))
    low.erase(low.size() - unit.size());
  return fmt::format("{} to {}", low, high);
}

std::string measured_run(const Field& near) {
  return fmt::format("{} ({} x {}, {}): {} a step, and predicted {} with its team left out",
                     near["id"].text(), whole(near["gpus"]), near["gpu"].text(),
                     near["stack"].text(), said<Seconds>(near["measured_s"]),
                     said<Seconds>(near["predicted_s"]));
}

}  // namespace rackcast::words
