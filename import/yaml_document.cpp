#include "import/yaml_document.h"

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include "text/limits.h"
#include "text/lines.h"

namespace rackcast::importers {
namespace {

Value scalar_of(const YAML::Node& node) {
  const std::string& text = node.Scalar();
  if (node.Tag() == "!") return {text};  // it was quoted
  if (bool flag = false; text.size() > 1 && YAML::convert<bool>::decode(node, flag)) return {flag};
  const Value value = parse_value(text);
  return value.number() ? value : Value{text};
}

class YamlFlattener {
 public:
  explicit YamlFlattener(std::shared_ptr<const Source> source) : source_(std::move(source)) {}

  // Aliases may nest without end, so every visit counts.
  void add(const YAML::Node& node, const std::string& key, int depth) {
    const Place place{source_, node.Mark().line + 1, node.Mark().column + 1};
    if (++visits_ > kMostKeys || depth > kDeepestNesting || key.size() > kLongestKey) {
      throw InputError("this file is too large, or nests too deeply",
                       fmt::format("keep to {} keys and {} levels", kMostKeys, kDeepestNesting),
                       place);
    }
    const std::string prefix = key.empty() ? "" : key + ".";
    if (node.IsScalar()) document.entries[key] = {scalar_of(node), place, place};
    if (node.IsMap()) {
      for (const auto& item : node) {
        const std::string& name = item.first.Scalar();
        add(item.second, name == "<<" ? key : prefix + name, depth + 1);
      }
    }
    if (!node.IsSequence()) return;
    List items;
    for (int index = 0; const auto& item : node) {
      if (item.IsScalar() && ++visits_ <= kMostKeys) {
        items.push_back(scalar_of(item));
      } else {
        add(item, prefix + std::to_string(index++), depth + 1);
      }
    }
    if (!items.empty()) document.entries[key] = {{items}, place, place};
  }

  Document document;

 private:
  std::shared_ptr<const Source> source_;
  std::size_t visits_ = 0;
};

}  // namespace

Document parse_yaml(const std::shared_ptr<const Source>& source) {
  if (source->text.size() > kLargestToml)
    throw InputError("this file is over 4 MiB", "check that it is the right file", {source});
  try {
    YamlFlattener flat(source);
    flat.add(YAML::Load(source->text), "", 0);
    return std::move(flat.document);
  } catch (const YAML::Exception& error) {
    throw InputError(
        "this is not YAML: " + error.msg, "check its indents and its colons",
        {source, std::max(error.mark.line + 1, 0), std::max(error.mark.column + 1, 1)});
  }
}

bool has_yaml_key(std::string_view text, std::string_view key, std::string_view indent) {
  for (std::size_t at = text.find(key); at != text.npos; at = text.find(key, at + 1)) {
    const std::size_t before = at == 0 ? text.npos : text.find_last_not_of(indent, at - 1);
    if ((before == text.npos || text[before] == '\n') &&
        text.substr(at + key.size()).starts_with(':'))
      return true;
  }
  return false;
}

}  // namespace rackcast::importers
