// A field of a result is declared once, as a setting is. Its JSON key, its CSV column, its heading
// in tables, its type in Python and its row of docs/json.md all come from the declaration:
//
//   inference("ttft_p99_s", &Served::ttft_p99, "TTFT, 99th percentile").csv();
#pragma once

#include <cmath>
#include <functional>
#include <list>

#include "sim/units.h"
#include "text/codecs.h"
#include "text/document.h"
#include "text/enums.h"
#include "text/issue.h"

namespace rackcast {

struct Metric {
  enum class Type {
    kNumber,
    kInteger,
    kFlag,
    kText,
    kTexts,
    kIntegers,
    kAny,
    kObject,
    kList,
    kMap,
    kOpen
  };
  // How a table prints it.
  enum class Format {
    kCount,
    kPlain,
    kWhole,
    kPercent,
    kSeconds,
    kDays,
    kBytes,
    kWatts,
    kKwh,
    kMoney
  };
  using Each = std::function<void(std::string_view name, const void* item)>;

  std::string key;  // empty if its members are inlined in its parent
  Type type = Type::kObject;
  std::string help;
  Format format = Format::kCount;

  // One of these three reads it from its owner.
  std::function<std::optional<Value>(const void*)> value = {};
  std::function<void(const void*, const Each&)> visit = {};
  std::function<std::optional<KeyValues>(const void*)> key_values = {};
  int levels = 0;  // how many dots of a `key_values` key become nested objects

  // The members of an object, or of each item of a list. They may be shared with another result,
  // which `shared_with` names.
  std::shared_ptr<std::list<Metric>> members = std::make_shared<std::list<Metric>>();
  std::string_view shared_with = {};

  std::string title = {};
  std::string column = {};
  std::string_view python_class = {};
  bool in_json = true;
  bool in_csv = true;  // of an object: its members' columns are the row's
  bool omitted_if_null = false;
  bool usually_null = false;     // so its type in Python allows None
  bool blank_if_absent = false;  // an absent object still has its keys, each null or an empty list

  // Its heading in tables.
  Metric& heading(std::string text, std::optional<Format> shown_as = {});
  // A column of the CSV, by default under its own key. It replaces an earlier one of that name.
  Metric& csv(std::string name = {});
  // For text and CSV alone.
  Metric& not_in_json();
  // With no value, the key is left out and not written as null.
  Metric& optional();

  // Null if it has no such member.
  const Metric* find(std::string_view name) const;
};

namespace metric {

template <class T>
struct Held {
  using type = T;
};
template <class T>
struct Held<std::optional<T>> : Held<T> {};
template <class T>
struct Held<T*> : Held<std::remove_const_t<T>> {};
template <class Read, class Owner>
using Returned = std::remove_cvref_t<std::invoke_result_t<Read, const Owner&>>;

template <class T>
std::optional<Value> to_value(const T& held) {
  if constexpr (std::is_same_v<T, Value>) {
    return held;
  } else if constexpr (std::is_convertible_v<T, std::string_view>) {
    return Value{std::string(held)};
  } else if constexpr (std::is_same_v<T, bool> || std::is_floating_point_v<T>) {
    return Value{held};
  } else if constexpr (std::is_integral_v<T>) {
    return Value{static_cast<std::int64_t>(held)};
  } else if constexpr (std::is_enum_v<T>) {
    return to_value(name_of(held));
  } else if constexpr (std::is_same_v<T, Bytes>) {
    return to_value(std::llround(std::min(held.value, 9e18)));
  } else if constexpr (requires { held.has_value(); }) {
    return held ? to_value(*held) : std::nullopt;
  } else if constexpr (requires { held.begin(); }) {
    List items;
    for (const auto& item : held) items.push_back(to_value(item).value());
    return Value{std::move(items)};
  } else {
    return Value{held.value};
  }
}

template <class T>
constexpr std::pair<Metric::Type, Metric::Format> type_of() {
  using enum Metric::Type;
  using enum Metric::Format;
  if (std::is_same_v<T, Seconds>) return {kNumber, kSeconds};
  if (std::is_same_v<T, Watts>) return {kNumber, kWatts};
  if (std::is_same_v<T, Bytes>) return {kInteger, kBytes};
  if (std::is_same_v<T, bool>) return {kFlag, kPlain};
  if (std::is_integral_v<T>) return {kInteger, kWhole};
  if (std::is_same_v<T, Value>) return {kAny, kPlain};
  if (std::is_same_v<T, std::vector<int>>) return {kIntegers, kPlain};
  if (std::is_same_v<T, std::vector<std::string>>) return {kTexts, kPlain};
  if (std::is_enum_v<T> || std::is_convertible_v<T, std::string_view> || std::is_same_v<T, char>)
    return {kText, kPlain};
  return {kNumber, kCount};
}

}  // namespace metric

// Declares the metrics of one object, each read from an `Owner` by a function or a member pointer.
// An empty optional or a null pointer is null.
template <class Owner>
class Metrics {
 public:
  explicit Metrics(Metric& object) : object_(&object) {}
  Metric& metric() const { return *object_; }

  template <class Read>
  Metric& operator()(std::string key, Read read, std::string help) const {
    const auto [type, format] =
        metric::type_of<typename metric::Held<metric::Returned<Read, Owner>>::type>();
    Metric& added = add(std::move(key), type, std::move(help));
    added.format = format;
    added.value = [read](const void* owner) {
      return metric::to_value(std::invoke(read, as_owner(owner)));
    };
    return added;
  }

  // An object, read from a part of the owner. With no key, its members are inlined in this object,
  // and are left out where there is no such part.
  template <class Get>
  auto object(std::string key, Get get, std::string help = {}) const {
    using Got = metric::Returned<Get, Owner>;
    using Inner = typename metric::Held<Got>::type;
    Metric& added = add(std::move(key), Metric::Type::kObject, std::move(help));
    added.visit = [get](const void* owner, const Metric::Each& each) {
      const Got& got = std::invoke(get, as_owner(owner));
      if constexpr (std::is_same_v<Got, Inner>) {
        each("", &got);
      } else if (got) {
        each("", &*got);
      }
    };
    return Metrics<Inner>(added);
  }

  // An object, read from the same owner. It is null unless `present`.
  Metrics group(std::string key, std::string help, bool (*present)(const Owner&) = nullptr) const {
    Metric& added = add(std::move(key), Metric::Type::kObject, std::move(help));
    added.visit = [present](const void* owner, const Metric::Each& each) {
      if (present == nullptr || present(as_owner(owner))) each("", owner);
    };
    return Metrics(added);
  }

  // A list of objects.
  template <class Get>
  auto list(std::string key, Get get, std::string help) const {
    Metric& added = add(std::move(key), Metric::Type::kList, std::move(help));
    added.visit = [get](const void* owner, const Metric::Each& each) {
      for (const auto& item : std::invoke(get, as_owner(owner))) each("", &item);
    };
    return Metrics<typename metric::Returned<Get, Owner>::value_type>(added);
  }

  // Objects under names that come from the data.
  template <class Get>
  auto map(std::string key, Get get, std::string help) const {
    Metric& added = add(std::move(key), Metric::Type::kMap, std::move(help));
    added.visit = [get](const void* owner, const Metric::Each& each) {
      for (const auto& [name, item] : std::invoke(get, as_owner(owner)))
        each(metric::to_value(name).value().text(), &item);
    };
    return Metrics<typename metric::Returned<Get, Owner>::mapped_type>(added);
  }

  // Values under keys that come from the data, such as a scenario's.
  Metric& open(std::string key, std::optional<KeyValues> (*get)(const Owner&), int levels,
               std::string help) const {
    Metric& added = add(std::move(key), Metric::Type::kOpen, std::move(help));
    added.key_values = [get](const void* owner) { return get(as_owner(owner)); };
    added.levels = levels;
    return added;
  }

  // This object has the members of another result, which are read from the same type.
  void like(const Metrics& other) const {
    object_->members = other.object_->members;
    object_->shared_with = other.object_->key;
  }

  const Metrics& in_python(std::string_view name) const {
    object_->python_class = name;
    return *this;
  }

 private:
  static const Owner& as_owner(const void* owner) { return *static_cast<const Owner*>(owner); }

  Metric& add(std::string key, Metric::Type type, std::string help) const {
    return object_->members->emplace_back(Metric{std::move(key), type, std::move(help)});
  }

  Metric* object_;
};

std::string_view release_version();

// `format` and `version`, with which every answer starts.
template <class Owner>
void declare_version(const Metrics<Owner>& answer) {
  answer(
      "format", [](const Owner&) { return kFormat; }, "The version of the format");
  answer(
      "version", [](const Owner&) { return release_version(); }, "The release that wrote it");
}

void declare_issue(const Metrics<Issue>& issue);

// Empty unless it `holds`.
template <class T>
std::optional<T> when(bool holds, T value) {
  return holds ? std::optional(value) : std::nullopt;
}

// The help of a metric that is one of an enum's names.
template <class Enum>
std::string one_of() {
  return codec::choice_type(names(Enum{}));
}

}  // namespace rackcast
