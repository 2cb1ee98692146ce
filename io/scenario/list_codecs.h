// Settings that are lists of words. One word stands for a list of one.
#pragma once

#include "io/scenario/codecs.h"

namespace rackcast::codec {

inline List items_of(const Value& value) {
  return value.as<List>() != nullptr ? *value.as<List>() : List{value};
}

struct Texts {
  static std::vector<std::string> read(const Value& value) {
    std::vector<std::string> texts;
    for (const Value& item : items_of(value)) texts.push_back(Text::read(item));
    return texts;
  }
  static Written write(const std::vector<std::string>& texts) {
    List items;
    for (const std::string& text : texts) items.push_back({text});
    return items.empty() ? std::nullopt : Written{{items}};
  }
  static std::string type() { return "list of texts"; }
};

template <class Enum>
struct Choices {
  static EnumArray<Enum, bool> read(const Value& value) {
    EnumArray<Enum, bool> chosen;
    for (const Value& item : items_of(value)) chosen[Choice<Enum>::read(item)] = true;
    return chosen;
  }
  static Written write(const EnumArray<Enum, bool>& chosen) {
    List items;
    for (const Enum each : all_of_enum<Enum>()) {
      if (chosen[each]) items.push_back({std::string(name_of(each))});
    }
    return Value{items};
  }
  static std::string type() { return "list of " + Choice<Enum>::type(); }
};

}  // namespace rackcast::codec
