#include "io/scenario/parts.h"

#include <algorithm>

#include "io/scenario/reader.h"

namespace rackcast {
namespace {

constexpr std::array<std::string_view, 8> kJobTables{
    "model", "training", "inference", "phase", "parallel", "software", "checkpoint", "search"};

std::string layout_key(LayoutKey key) { return std::string("parallel.").append(name_of(key)); }

}  // namespace

bool is_job_key(std::string_view key) {
  return std::find(kJobTables.begin(), kJobTables.end(), key.substr(0, key.find('.'))) !=
         kJobTables.end();
}

Document job_part(const Document& document) {
  Document job = document;
  std::erase_if(job.entries, [](const auto& entry) { return !is_job_key(entry.first); });
  std::erase_if(job.tables, [](const auto& table) { return !is_job_key(table.first); });
  return job;
}

Document offer_part(Document document) {
  if (!document.has_table("model") && !document.has_table("phase")) return document;
  for (const char* table : {"model", "training", "inference", "phase", "parallel"})
    document.erase_table(table);
  return document;
}

std::string title_of(const Document& document) {
  const auto whole = document.tables.find("");
  const bool named = whole != document.tables.end() && whole->second.source;
  return document.text(
      "name",
      named ? std::filesystem::path(whole->second.source->name).stem().string() : "scenario");
}

void set_key(Document& document, const std::string& key, Value value, const Place& place) {
  Document one;
  one.entries[key] = {std::move(value), place, place};
  overlay(document, one);
}

bool has_auto_key(const Document& document) {
  constexpr auto kKeys = all_of_enum<LayoutKey>();
  return std::any_of(kKeys.begin(), kKeys.end(), [&](LayoutKey key) {
    return lowered(document.text(layout_key(key))) == "auto";
  });
}

void free_omitted_keys(Document& document) {
  for (const LayoutKey key : all_of_enum<LayoutKey>()) {
    if (!document.has(layout_key(key))) set_key(document, layout_key(key), {std::string("auto")});
  }
}

}  // namespace rackcast
