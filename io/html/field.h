// A place in an answer's JSON. One that is absent reads as null, so a page shows what there is.
#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>

#include "io/document.h"

namespace rackcast::html {

class Field {
 public:
  Field() = default;
  // Throws InputError if it is not JSON.
  static Field parse(std::string_view json);

  explicit operator bool() const;
  // A key, or several joined by dots: "step.time_s".
  Field operator[](std::string_view path) const;
  std::vector<Field> items() const;
  std::vector<std::pair<std::string, Field>> members() const;

  // Each is 0, false or empty if the field holds something else.
  double number() const;
  bool is_number() const;
  bool flag() const;
  // A string as it is, and a number, a flag or a list as TOML.
  std::string text() const;

  // Its leaves under dotted keys, as a scenario's are: "fault.0.kind".
  std::vector<std::pair<std::string, Value>> flattened() const;

 private:
  using Node = std::shared_ptr<const nlohmann::ordered_json>;
  explicit Field(Node node) : node_(std::move(node)) {}

  Node node_;
};

struct NamedRun {
  std::string name;
  Field run;
};
using NamedRuns = std::vector<NamedRun>;

}  // namespace rackcast::html
