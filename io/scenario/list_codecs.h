// Settings that are lists, or one of a few words. One item stands for a list of one.
#pragma once

#include "io/scenario/codecs.h"
#include "models/hardware/gpu.h"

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

struct Wholes {
  Whole each;

  std::vector<int> read(const Value& value) const;
  static Written write(const std::vector<int>& numbers);
  static std::string type() { return "list of whole numbers"; }
};

// Some of the precisions. "fp4" is NVFP4, and "nf4" is stored as INT4 is.
struct Precisions {
  std::vector<Precision> allowed;

  Precision read(const Value& value) const;
  static Written write(Precision value) { return Choice<Precision>::write(value); }
  std::string type() const;
};

// [["1g.10gb", 7, 14], ...]: each profile, its instances, and the SMs of one.
struct MigProfiles {
  static std::vector<MigProfile> read(const Value& value);
  static Written write(const std::vector<MigProfile>& profiles);
  static std::string type() { return "list of [name, instances, SMs]"; }
};

// A flag that may also be written "optimizer" or "none".
struct Offload {
  static bool read(const Value& value);
  static Written write(bool value) { return Flag::write(value); }
  static std::string type() { return Flag::type(); }
};

}  // namespace rackcast::codec
