#include "io/html/field.h"

#include <nlohmann/json.hpp>

namespace rackcast::html {
namespace {

using Json = nlohmann::ordered_json;

Value leaf_value(const Json& json) {
  if (json.is_boolean()) return {json.get<bool>()};
  if (json.is_number_integer()) return {json.get<std::int64_t>()};
  if (json.is_number()) return {json.get<double>()};
  if (!json.is_array()) return {json.is_string() ? json.get<std::string>() : ""};
  List list;
  for (const Json& item : json) list.push_back(leaf_value(item));
  return {std::move(list)};
}

void gather(const Json& json, const std::string& key,
            std::vector<std::pair<std::string, Value>>& leaves) {
  if (json.is_object() || (json.is_array() && !json.empty() && json.front().is_object())) {
    for (const auto& item : json.items())
      gather(item.value(), key.empty() ? item.key() : key + "." + item.key(), leaves);
  } else if (!json.is_null()) {
    leaves.emplace_back(key, leaf_value(json));
  }
}

}  // namespace

Field Field::parse(std::string_view json) {
  auto root = std::make_shared<const Json>(Json::parse(json, nullptr, false));
  if (!root->is_object())
    throw InputError("this is not a result of Rackcast's", "give the JSON that --json prints");
  return Field(std::move(root));
}

Field::operator bool() const { return node_ && !node_->is_null(); }

Field Field::operator[](std::string_view path) const {
  if (!node_) return {};
  const std::size_t dot = path.find('.');
  const auto found = node_->find(std::string(path.substr(0, dot)));
  if (found == node_->end()) return {};
  Field inner(Node(node_, &*found));
  return dot == std::string_view::npos ? inner : inner[path.substr(dot + 1)];
}

std::vector<Field> Field::items() const {
  std::vector<Field> all;
  if (!node_ || !node_->is_array()) return all;
  for (const Json& item : *node_) all.push_back(Field(Node(node_, &item)));
  return all;
}

std::vector<std::pair<std::string, Field>> Field::members() const {
  std::vector<std::pair<std::string, Field>> all;
  if (!node_ || !node_->is_object()) return all;
  for (auto at = node_->begin(); at != node_->end(); ++at)
    all.emplace_back(at.key(), Field(Node(node_, &*at)));
  return all;
}

double Field::number() const { return is_number() ? node_->get<double>() : 0; }
bool Field::is_number() const { return node_ && node_->is_number(); }
bool Field::flag() const { return node_ && node_->is_boolean() && node_->get<bool>(); }
std::string Field::text() const { return node_ ? leaf_value(*node_).text() : ""; }

std::vector<std::pair<std::string, Value>> Field::flattened() const {
  std::vector<std::pair<std::string, Value>> leaves;
  if (node_) gather(*node_, "", leaves);
  return leaves;
}

}  // namespace rackcast::html
