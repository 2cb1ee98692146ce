#include "io/scenario/list_codecs.h"

#include <fmt/core.h>

#include "models/hardware/mig.h"

namespace rackcast::codec {
namespace {

constexpr std::size_t kLongestList = 16;

List few_items(const Value& value) {
  List items = items_of(value);
  if (items.size() > kLongestList)
    throw BadValue{fmt::format("has {} items", items.size()),
                   fmt::format("keep to {}", kLongestList)};
  return items;
}

std::vector<std::string_view> names_of(const std::vector<Precision>& precisions) {
  std::vector<std::string_view> all;
  all.reserve(precisions.size());
  for (const Precision precision : precisions) all.push_back(name_of(precision));
  return all;
}

}  // namespace

std::vector<int> Wholes::read(const Value& value) const {
  std::vector<int> numbers;
  for (const Value& item : few_items(value)) numbers.push_back(each.read(item));
  return numbers;
}

Written Wholes::write(const std::vector<int>& numbers) {
  List items;
  for (const int number : numbers) items.push_back({std::int64_t{number}});
  return items.empty() ? std::nullopt : Written{{items}};
}

Precision Precisions::read(const Value& value) const {
  const std::string word = squashed(value.text());
  const Value meant = word == "fp4"   ? Value{std::string("nvfp4")}
                      : word == "nf4" ? Value{std::string("int4")}
                                      : value;
  return allowed[read_choice(meant, names_of(allowed))];
}

std::string Precisions::type() const { return choice_type(names_of(allowed)); }

std::vector<MigProfile> MigProfiles::read(const Value& value) {
  std::vector<MigProfile> profiles;
  for (const Value& item : few_items(value)) {
    const List parts = items_of(item);
    if (parts.size() == 3)
      profiles.push_back({lowered(parts[0].text()), Whole{1, 16}.read(parts[1]),
                          Whole{1, 1 << 16}.read(parts[2])});
    const Bytes memory = parts.size() == 3 && profiles.back().name.ends_with("gb")
                             ? nominal_memory(profiles.back())
                             : Bytes{};
    if (memory >= kGiB) continue;
    throw BadValue{fmt::format("cannot hold {}", item.toml()),
                   R"(write each as ["1g.10gb", 7, 14]: its name, its instances and one's SMs)"};
  }
  return profiles;
}

Written MigProfiles::write(const std::vector<MigProfile>& profiles) {
  List items;
  for (const auto& [name, instances, sms] : profiles)
    items.push_back({List{{name}, {std::int64_t{instances}}, {std::int64_t{sms}}}});
  return items.empty() ? std::nullopt : Written{{items}};
}

bool Offload::read(const Value& value) {
  const std::string word = lowered(value.text());
  return word == "optimizer" || word == "cpu" || (word != "none" && Flag::read(value));
}

}  // namespace rackcast::codec
