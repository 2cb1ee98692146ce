#include "scenario/reproduction.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "scenario/resolve.h"
#include "scenario/settings.h"
#include "scenario/spec.h"

namespace rackcast {
namespace {

Value from_here(const std::string& key, const Value& value, const Place& place) {
  if (const auto* list = value.as<List>()) {
    List moved;
    for (const Value& item : *list) moved.push_back(from_here(key, item, place));
    return {moved};
  }
  if (value.as<std::string>() == nullptr || key.ends_with("name")) return value;
  const std::filesystem::path path = path_in({value, place, {}}).lexically_normal();
  const bool a_path = path.has_extension() || key.ends_with("_file") ||
                      key.ends_with("huggingface") || key == "queue.trace";
  std::error_code ignored;
  return a_path && std::filesystem::exists(path, ignored) ? Value{path.string()} : value;
}

// "fault.2" is the third [[fault]].
struct TomlTable {
  std::string name;
  int index = -1;
  std::string lines;
};

TomlTable table_named(const std::string& path) {
  const std::size_t dot = path.rfind('.');
  const Value last = parse_value(std::string_view(path).substr(dot + 1));
  const auto* index = last.as<std::int64_t>();
  if (dot == std::string::npos || index == nullptr) return {path};
  return {path.substr(0, dot), static_cast<int>(*index)};
}

std::size_t rank_of(const std::string& table) {
  const auto& settings = scenario_settings();
  const auto within = [&](const auto& setting) { return setting.key.starts_with(table + "."); };
  if (table.empty()) return 0;
  return std::find_if(settings.begin(), settings.end(), within) - settings.begin();
}

std::string shell_word(const std::string& word) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_-./=,:+").find(c) != std::string_view::npos;
  };
  if (!word.empty() && std::all_of(word.begin(), word.end(), plain)) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return quoted + "'";
}

}  // namespace

KeyValues written_keys(const Document& document) {
  KeyValues keys;
  for (const auto& [key, entry] : document.entries) {
    Place from = entry.place;
    from.source = std::make_shared<const Source>(
        Source{"", "", std::filesystem::absolute(from.source ? from.source->folder / "." : ".")});
    keys.emplace_back(key, from_here(key, entry.value, from));
  }
  return keys;
}

std::string document_toml(const Document& document) {
  std::map<std::string, std::string> lines;
  // An empty [parallel] differs from none.
  if (document.has_table("parallel")) lines["parallel"];
  for (const auto& [key, entry] : document.entries) {
    const std::size_t dot = key.rfind('.');
    const Value value = from_here(key, entry.value, entry.place);
    lines[dot == std::string::npos ? "" : key.substr(0, dot)] +=
        fmt::format("{} = {}\n", key.substr(dot + 1), value.toml());
  }
  std::vector<TomlTable> tables;
  for (auto& [path, text] : lines) tables.emplace_back(table_named(path)).lines = std::move(text);
  std::sort(tables.begin(), tables.end(), [](const TomlTable& a, const TomlTable& b) {
    return std::tuple(rank_of(a.name), a.name, a.index) <
           std::tuple(rank_of(b.name), b.name, b.index);
  });

  std::string out;
  for (const TomlTable& table : tables) {
    if (!out.empty()) out += "\n";
    if (!table.name.empty())
      out += table.index < 0 ? "[" + table.name + "]\n" : "[[" + table.name + "]]\n";
    out += table.lines;
  }
  return out;
}

Reproduction reproduction_of(std::string_view question, const std::vector<Document>& scenarios,
                             const std::vector<Document>& jobs,
                             const std::vector<std::string>& words) {
  Reproduction made{{}, fmt::format("rackcast {}", question)};
  const auto add = [&](const std::vector<Document>& documents, std::string_view stem,
                       std::string_view flag) {
    for (std::size_t i = 0; i < documents.size(); ++i) {
      const std::string name = documents.size() > 1 ? fmt::format("{}-{}.toml", stem, i + 1)
                                                    : fmt::format("{}.toml", stem);
      // A comparison names an unnamed offer or job after its file, so that name is written out.
      Document document = documents[i];
      if (question == "compare") set_key(document, "name", {title_of(document)});
      made.files.emplace_back(name, document_toml(document));
      made.command += fmt::format("{} {}", flag, name);
    }
  };
  add(scenarios, "scenario", "");
  add(jobs, "job", " --job");
  for (const std::string& word : words) made.command += " " + shell_word(word);
  made.command += " --html report.html";
  return made;
}

}  // namespace rackcast
