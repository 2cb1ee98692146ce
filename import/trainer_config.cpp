#include "import/trainer_config.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "import/json_document.h"
#include "import/merge.h"
#include "text/cells.h"
#include "text/lines.h"
#include "text/unicode.h"

namespace rackcast::importers {
namespace {

constexpr std::size_t kMostUnreadNamed = 12;

}  // namespace

const Entry* TrainerConfig::find(std::string_view keys) {
  const Entry* found = nullptr;
  for (const std::string_view key : words_of(keys)) {
    read_.emplace(key);
    const Entry* entry = document_.find(key);
    if (found == nullptr && entry != nullptr && !is_null(entry->value) &&
        entry->value.text() != "auto")
      found = entry;
  }
  return found;
}

std::optional<int> TrainerConfig::count(std::string_view keys, int least) {
  const Entry* entry = find(keys);
  if (entry == nullptr) return std::nullopt;
  const double number = parse_value(entry->value.text()).number().value_or(NAN);
  if (number >= least && number <= kLargestFigure && number == std::floor(number))
    return static_cast<int>(number);
  throw InputError(
      fmt::format("{} cannot be {}", words_of(keys).front(), clipped(entry->value.toml(), 60)),
      fmt::format("write a whole number from {} to {}", least, kLargestFigure), entry->place);
}

std::optional<bool> TrainerConfig::flag(std::string_view keys) {
  const std::string text = word(keys);
  if (text.empty()) return std::nullopt;
  return !goes_by(text, "false no off none 0");
}

std::string TrainerConfig::word(std::string_view keys) {
  const Entry* entry = find(keys);
  return entry == nullptr ? "" : lowered(trimmed(entry->value.text()));
}

void TrainerConfig::warn_of(std::string_view keys, Imported& out) {
  for (const std::string_view key : words_of(keys)) {
    if (is_on(key))
      out.warnings.push_back(
          fmt::format("{} is not modelled, and changes the speed or the memory", key));
  }
}

void TrainerConfig::note_unread(Imported& out) const {
  std::vector<std::string> unread;
  std::size_t count = 0;
  for (const auto& [key, entry] : document_.entries) {
    if (!read_.contains(key) && count++ < kMostUnreadNamed) unread.push_back(clipped(key, 60));
  }
  if (count == 0) return;
  out.notes.push_back(
      fmt::format("these keys are ignored: {}{}", fmt::join(unread, ", "),
                  count > unread.size() ? fmt::format(" and {} more", count - unread.size()) : ""));
}

void set_default(Imported& out, const std::string& key, Value value) {
  out.set(kDefaultMark + key, std::move(value));
}

void set_count_or(Imported& out, const std::string& key, std::optional<int> given, int otherwise) {
  out.set_count(given ? key : kDefaultMark + key, given.value_or(otherwise));
}

// Later words name a fine-tuning or a format, and not another shape.
void set_hub_model(Imported& out, std::string_view path) {
  while (path.ends_with('/')) path.remove_suffix(1);
  const std::string name = clipped(path.substr(path.rfind('/') + 1), 100);
  std::vector<std::string_view> kept;
  for (const std::string_view word : words_of(name, "-")) {
    const std::string plain = lowered(word);
    if (goes_by(plain, "instruct chat base hf it bnb awq gptq v0.1 v0.2 v0.3")) break;
    if (plain != "meta") kept.push_back(word);
  }
  if (kept.empty()) {
    out.warnings.emplace_back(
        "it does not settle the model: add model.preset, or model.huggingface");
  } else {
    out.set_text("model.preset", fmt::format("{}", fmt::join(kept, "-")));
  }
}

void set_offloaded(Imported& out, bool optimizer, bool weights) {
  List parts;
  if (weights) parts.push_back({std::string("weights")});
  if (weights && optimizer) parts.push_back({std::string("gradients")});
  if (optimizer) parts.push_back({std::string("optimizer")});
  if (!parts.empty()) out.set("parallel.offloaded", {parts});
}

}  // namespace rackcast::importers
