#include "scenario/catalog.h"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "scenario/catalog_files.h"
#include "text/files.h"
#include "text/lines.h"

namespace rackcast {
namespace {

std::string folder_of(CatalogKind kind) {
  constexpr Names<7> kFolders{"gpus/",  "nodes/",  "switches/", "storage/",
                              "parts/", "models/", "stacks/"};
  return std::string(kFolders.at(static_cast<std::size_t>(kind)));
}

CatalogEntry parse_entry(CatalogKind kind, std::string id, std::shared_ptr<const Source> source) {
  CatalogEntry entry{kind, std::move(id), std::move(source), {}, {}};
  Document document = parse_toml(entry.source);
  take_format(document);
  for (auto& [key, value] : document.entries) {
    const bool about =
        key == "aliases" || key == "about" || key == "unsupported" || key == "carries" ||
        key == "only_for" || key == "on_rocm" || key == "with_lora" || key.starts_with("source.") ||
        key.starts_with("generation.") || key.starts_with("unstated.") || key.starts_with("tier.");
    (about ? entry.about : entry.figures).entries[key] = std::move(value);
  }
  return entry;
}

// Entries are parsed when first asked for, and never change after.
const CatalogEntry& entry_of(CatalogKind kind, const std::string& id) {
  static std::mutex mutex;
  static std::map<std::string, CatalogEntry> parsed;
  const std::string path = folder_of(kind) + id + ".toml";
  const std::lock_guard lock(mutex);
  auto found = parsed.find(path);
  if (found == parsed.end())
    found = parsed.emplace(path, parse_entry(kind, id, catalog_source(path))).first;
  return found->second;
}

bool lists(const Entry* entry, const auto& matches) {
  const List* list = entry != nullptr ? entry->value.as<List>() : nullptr;
  return list != nullptr &&
         std::any_of(list->begin(), list->end(), [&](const Value& v) { return matches(v.text()); });
}

// The words that tell one entry from another, in any order. Drivers, shops and model hubs add
// others: "NVIDIA A100-SXM4-40GB", "meta-llama/Llama-3.1-8B-Instruct".
std::multiset<std::string> telling_words(std::string_view name) {
  static const std::set<std::string, std::less<>> kIdle{
      "nvidia", "amd",  "intel", "mellanox", "tesla", "geforce", "instinct", "quantum", "meta",
      "gpu",    "hbm2", "hbm3",  "hbm3e",    "oam",   "hf",      "instruct", "chat",    "base"};
  std::string text = lowered(name.substr(name.rfind('/') + 1));
  if (const std::size_t at = text.find(" gb"); at != text.npos && at > 0 && text.size() == at + 3)
    text.erase(at, 1);
  std::multiset<std::string> words;
  for (const std::string_view word : importers::words_of(text, " -_")) {
    if (kIdle.contains(word) || word.starts_with("v0.")) continue;
    words.emplace(word.starts_with("sxm") ? "sxm" : word);
  }
  return words;
}

// A GPU's name may add its memory.
bool goes_by(const CatalogEntry& entry, const std::multiset<std::string>& typed) {
  const std::string memory = entry.figures.text("gpu.memory");
  const std::string size = memory.substr(0, memory.find(' ')) + "gb";
  const auto matches = [&](const std::string& known) {
    std::multiset<std::string> words = telling_words(known);
    if (words != typed && !memory.empty()) words.insert(size);
    return words == typed;
  };
  return matches(entry.id) || matches(entry.name()) || lists(entry.about.find("aliases"), matches);
}

}  // namespace

std::vector<std::string> catalog_ids(CatalogKind kind) {
  const std::string folder = folder_of(kind);
  std::vector<std::string> ids;
  for (const EmbeddedFile& file : catalog_files()) {
    if (file.path.starts_with(folder)) {
      ids.emplace_back(file.path.substr(folder.size(), file.path.rfind('.') - folder.size()));
    }
  }
  std::sort(ids.begin(), ids.end());
  return ids;
}

const CatalogEntry* find_in_catalog(CatalogKind kind, std::string_view name) {
  const std::string path = fmt::format("{}{}.toml", folder_of(kind), name);
  if (std::any_of(catalog_files().begin(), catalog_files().end(),
                  [&](const EmbeddedFile& file) { return file.path == path; }))
    return &entry_of(kind, std::string(name));
  const auto matches = [typed = normalized(name)](const std::string& known) {
    return normalized(known) == typed;
  };
  const std::vector<std::string> ids = catalog_ids(kind);
  if (const auto id = std::find_if(ids.begin(), ids.end(), matches); id != ids.end()) {
    return &entry_of(kind, *id);
  }
  for (const std::string& id : ids) {
    const CatalogEntry& entry = entry_of(kind, id);
    if (matches(entry.name()) || lists(entry.about.find("aliases"), matches)) return &entry;
  }
  const std::multiset<std::string> words = telling_words(name);
  for (const std::string& id : ids) {
    if (!words.empty() && goes_by(entry_of(kind, id), words)) return &entry_of(kind, id);
  }
  return nullptr;
}

std::optional<std::string> nearest_in_catalog(CatalogKind kind, std::string_view name) {
  const std::vector<std::string> ids = catalog_ids(kind);
  if (auto slip = nearest(name, ids)) return slip;
  std::string without_maker;
  for (const std::string_view word : importers::words_of(name, " -_")) {
    if (!telling_words(word).empty()) without_maker += word;
  }
  return without_maker.empty() ? std::nullopt : nearest(without_maker, ids);
}

CatalogEntry read_catalog_entry(CatalogKind kind, const std::filesystem::path& path,
                                const Place& named_at) {
  return parse_entry(kind, std::filesystem::absolute(path).lexically_normal().string(),
                     read_source(path, named_at));
}

std::shared_ptr<const Source> catalog_source(std::string_view path) {
  for (const EmbeddedFile& file : catalog_files()) {
    if (file.path == path) {
      return std::make_shared<const Source>(
          Source{fmt::format("catalog/{}", path), std::string(file.text), {}});
    }
  }
  throw std::logic_error(fmt::format("the catalog has no file {}", path));
}

const CatalogEntry& catalog_entry_named(const std::string& id) {
  std::vector<std::string> ids;
  for (const CatalogKind kind : all_of_enum<CatalogKind>()) {
    if (const CatalogEntry* entry = find_in_catalog(kind, id)) return *entry;
    const std::vector<std::string> more = catalog_ids(kind);
    ids.insert(ids.end(), more.begin(), more.end());
  }
  const auto guess = nearest(id, ids);
  throw InputError(
      fmt::format("the catalog has no \"{}\"", id),
      guess ? fmt::format("did you mean \"{}\"?", *guess) : "`rackcast catalog` lists them all");
}

}  // namespace rackcast
