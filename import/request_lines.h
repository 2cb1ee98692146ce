// One line of a trace of requests, as a request.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "models/serving/request.h"
#include "text/numerals.h"

namespace rackcast::importers {

// The first line that is not blank settles the form: JSON lines, or a table under a heading.
class RequestLines {
 public:
  // Whether the line held a request. Throws BadValue.
  bool read(std::string_view line, RequestSpec& request);
  // Whether the lines so far have named both lengths.
  bool has_lengths() const;
  std::vector<std::string> doubts() const;

 private:
  enum class Role { kOther, kTime, kPrompt, kOutput, kHashes };
  struct Field {
    std::string name;
    Role role = Role::kOther;
    double seconds = 0;  // in a unit of a time; zero if its name does not say
  };
  class JsonFields;

  const Field& field_named(std::string_view name);
  bool read_heading(std::string_view line);
  void take(const Field& field, std::string_view text, RequestSpec& request);
  void take(const Field& field, double number, RequestSpec& request);
  void check_complete() const;

  std::map<std::string, Field, std::less<>> fields_;
  std::vector<const Field*> columns_;
  std::string heading_;
  char delimiter_ = 0;
  DecimalMark mark_;
  std::vector<std::string_view> cells_;
  int lines_before_heading_ = 0;
  unsigned roles_seen_ = 0;  // in this line
  std::optional<bool> timed_;
  double time_unit_ = 0;
  std::string guessed_unit_;
  bool whole_milliseconds_ = false;
  std::int64_t empty_ = 0;  // prompts or answers of no tokens
};

}  // namespace rackcast::importers
