#include "import/request_lines.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "text/cells.h"
#include "text/limits.h"
#include "text/lines.h"
#include "text/numerals.h"
#include "text/quantity.h"
#include "text/unicode.h"

namespace rackcast::importers {
namespace {

constexpr int kMostTitleLines = 20;
constexpr std::size_t kMostNamesShown = 8;
// A count of seconds since 1970 stays below this for centuries, and one of milliseconds is above.
constexpr double kLatestSecond = 1e11;
constexpr double kEarliestEpoch = 1e9;

// As Azure, Mooncake, Vidur, BurstGPT and OpenAI's API name them, normalized.
constexpr std::string_view kTimeNames =
    "timestamp time t arrival arrivaltime arrived arrivedat submit submittime start starttime "
    "created createdat date datetime";
constexpr std::string_view kPromptNames =
    "promptlen promptlength prompttokens contexttokens inputlen inputlength inputtokens isl "
    "numprefilltokens requesttokens";
constexpr std::string_view kOutputNames =
    "outputlen outputlength outputtokens generatedtokens osl numdecodetokens responsetokens "
    "completiontokens";
constexpr std::string_view kColumnsWanted =
    "a trace is a table headed time_s, prompt_len and output_len, or has a JSON object on each "
    "line; Azure's and Mooncake's are read as they are";

}  // namespace

class RequestLines::JsonFields : public nlohmann::json_sax<nlohmann::json> {
 public:
  JsonFields(RequestLines& lines, RequestSpec& request) : lines_(lines), request_(request) {}

  bool null() override { return true; }
  bool boolean(bool flag) override { return text(flag ? "true" : "false"); }
  bool number_integer(number_integer_t value) override {
    return number(static_cast<double>(value), value);
  }
  bool number_unsigned(number_unsigned_t value) override {
    return number(static_cast<double>(value), value);
  }
  bool number_float(number_float_t value, const string_t& spelt) override {
    return number(value, std::hash<std::string>{}(spelt));
  }
  bool string(string_t& value) override { return text(value); }
  bool binary(binary_t& /*value*/) override { return true; }
  bool start_object(std::size_t /*size*/) override { return open(); }
  bool start_array(std::size_t /*size*/) override { return open(); }
  bool end_object() override { return --depth_ >= 0; }
  bool end_array() override { return --depth_ >= 0; }
  bool key(string_t& name) override {
    if (depth_ == 1) field_ = &lines_.field_named(name);
    return true;
  }
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::detail::exception& /*error*/) override {
    return false;
  }

 private:
  bool open() { return ++depth_ <= kDeepestNesting; }
  bool in_hashes() const { return depth_ == 2 && field_->role == Role::kHashes; }

  bool number(double value, std::uint64_t hash) {
    if (in_hashes()) request_.blocks.push_back(hash);
    if (depth_ == 1) lines_.take(*field_, value, request_);
    return true;
  }
  bool text(std::string_view value) {
    if (in_hashes()) request_.blocks.push_back(std::hash<std::string_view>{}(value));
    if (depth_ == 1) lines_.take(*field_, value, request_);
    return true;
  }

  RequestLines& lines_;
  RequestSpec& request_;
  const Field* field_ = nullptr;
  int depth_ = 0;
};

const RequestLines::Field& RequestLines::field_named(std::string_view name) {
  if (const auto known = fields_.find(name); known != fields_.end()) return known->second;
  if (fields_.size() >= kMostColumns)
    throw BadValue{fmt::format("there are more than {} fields", kMostColumns),
                   std::string(kColumnsWanted)};
  Field field{std::string(name)};
  const std::string plain = normalized(name);
  if (goes_by(plain, kPromptNames)) field.role = Role::kPrompt;
  if (goes_by(plain, kOutputNames)) field.role = Role::kOutput;
  if (plain == "hashids") field.role = Role::kHashes;
  for (const auto& [unit, seconds] : {std::pair<std::string_view, double>{"", 0},
                                      {"s", 1},
                                      {"sec", 1},
                                      {"seconds", 1},
                                      {"ms", 1e-3},
                                      {"us", 1e-6},
                                      {"ns", 1e-9}}) {
    if (!plain.ends_with(unit) || !goes_by(plain.substr(0, plain.size() - unit.size()), kTimeNames))
      continue;
    field.role = Role::kTime;
    field.seconds = seconds;
  }
  return fields_.emplace(name, std::move(field)).first->second;
}

bool RequestLines::has_lengths() const {
  const auto has = [&](Role role) {
    return std::any_of(fields_.begin(), fields_.end(),
                       [&](const auto& it) { return it.second.role == role; });
  };
  return has(Role::kPrompt) && has(Role::kOutput);
}

bool RequestLines::read_heading(std::string_view line) {
  for (const char delimiter : {',', ';', '\t', '|'}) {
    fields_.clear();
    columns_.clear();
    delimiter_ = delimiter;
    split_cells(line, delimiter_, cells_);
    for (const std::string_view cell : cells_) columns_.push_back(&field_named(cell));
    if (!has_lengths()) continue;
    heading_ = line;
    return true;
  }
  fields_.clear();
  return false;
}

void RequestLines::take(const Field& field, double number, RequestSpec& request) {
  if (field.role == Role::kOther || field.role == Role::kHashes) return;
  const unsigned role = 1U << static_cast<unsigned>(field.role);
  if ((roles_seen_ & role) != 0)
    throw BadValue{fmt::format("{} gives what another field already has", field.name),
                   "remove one, or rename it"};
  roles_seen_ |= role;
  if (field.role == Role::kTime) {
    if (!(number >= 0 && number < 1e20))
      throw BadValue{fmt::format("{} cannot be {:g}", field.name, number),
                     "write the time of the request's arrival"};
    if (time_unit_ == 0) time_unit_ = field.seconds;
    request.time = number;
    return;
  }
  if (!(number >= 0 && number <= kLongestRequest) || number != std::floor(number)) {
    throw BadValue{fmt::format("{} cannot be {:.10g}", field.name, number),
                   fmt::format("write a whole number of tokens, up to {}", kLongestRequest)};
  }
  if (number == 0) ++empty_;
  (field.role == Role::kPrompt ? request.prompt : request.output) =
      std::max(static_cast<int>(number), 1);
}

void RequestLines::take(const Field& field, std::string_view text, RequestSpec& request) {
  if (field.role == Role::kOther || text.empty()) return;
  if (field.role == Role::kHashes) {
    for (const std::string_view hash : words_of(text, "[], ;"))
      request.blocks.push_back(std::hash<std::string_view>{}(hash));
    return;
  }
  const bool is_time = field.role == Role::kTime;
  if (const std::optional<double> moment = is_time ? moment_of(text) : std::nullopt) {
    time_unit_ = 1;
    return take(field, *moment, request);
  }
  const bool plain =
      is_digits(text) || (is_time && mark_.is_point() && text.find(',') == text.npos);
  if (const std::optional<double> number = plain ? number_of(text) : std::nullopt)
    return take(field, *number, request);
  // Tokens come whole, so 1.024 of them are 1,024.
  const Numeral numeral = read_numeral(clipped(without_margins(text), 64));
  if (std::isnan(numeral.value) || !numeral.rest.empty()) {
    throw BadValue{fmt::format("{} cannot be \"{}\"", field.name, clipped(text, 60)),
                   is_time ? "write a number, or a time such as 2023-11-16 18:15:46.68; a "
                             "spreadsheet may have cut it short"
                           : "write a whole number of tokens"};
  }
  take(field, is_time ? mark_.read(numeral, delimiter_) : numeral.grouped.value_or(numeral.value),
       request);
}

void RequestLines::check_complete() const {
  for (const auto& [role, what] : {std::pair{Role::kPrompt, "prompt's length"},
                                   {Role::kOutput, "answer's length"},
                                   {Role::kTime, "time"}}) {
    const bool given = (roles_seen_ & 1U << static_cast<unsigned>(role)) != 0;
    if (role == Role::kTime && timed_.value_or(given) == given) continue;
    if (role == Role::kTime && given)
      throw BadValue{"this request has a time, and the first has none", "give each request one"};
    if (!given)
      throw BadValue{fmt::format("this request lacks its {}", what),
                     "fill it in, or remove the line"};
  }
}

bool RequestLines::read(std::string_view line, RequestSpec& request) {
  const std::string_view text = trimmed(line);
  if (text.find_first_not_of(",;\t ") == text.npos ||
      (heading_.empty() ? text.starts_with('#') : is_remark(text, delimiter_, columns_.size())) ||
      text.starts_with("```") || line == heading_)
    return false;
  roles_seen_ = 0;
  request.time = 0;
  request.blocks.clear();
  if (heading_.empty() && (text.starts_with('{') || timed_)) {
    JsonFields fields(*this, request);
    if (!text.starts_with('{') || !nlohmann::json::sax_parse(text, &fields))
      throw BadValue{"this line is not a whole JSON object", "mend it, or remove it"};
  } else if (heading_.empty()) {
    if (!read_heading(line) && ++lines_before_heading_ > kMostTitleLines)
      throw BadValue{"no line up to this one names the requests' lengths",
                     std::string(kColumnsWanted)};
    return false;
  } else {
    split_cells(line, delimiter_, cells_);
    while (cells_.size() > columns_.size() && cells_.back().empty()) cells_.pop_back();
    if (cells_.size() > columns_.size()) {
      throw BadValue{fmt::format("this row has {} cells, and the heading has {}", cells_.size(),
                                 columns_.size()),
                     "put a number with a comma in quotes"};
    }
    for (std::size_t i = 0; i < cells_.size(); ++i) take(*columns_[i], cells_[i], request);
  }
  check_complete();
  timed_ = (roles_seen_ & 1U << static_cast<unsigned>(Role::kTime)) != 0;
  if (*timed_ && time_unit_ == 0) {
    // Mooncake's clock starts near zero, and counts whole milliseconds.
    const bool mooncake = fields_.contains("input_length") && fields_.contains("timestamp") &&
                          request.time < kEarliestEpoch && request.time == std::floor(request.time);
    time_unit_ = mooncake ? 1e-3 : 1;
    while (request.time * time_unit_ > kLatestSecond) time_unit_ *= 1e-3;
    whole_milliseconds_ = mooncake;
    if (!mooncake)
      guessed_unit_ = time_unit_ == 1 ? "seconds" : fmt::format("units of {:g} s", time_unit_);
  }
  if (whole_milliseconds_ && guessed_unit_.empty() && request.time != std::floor(request.time))
    guessed_unit_ = "milliseconds";
  request.time *= time_unit_;
  return true;
}

std::vector<std::string> RequestLines::doubts() const {
  std::vector<std::string> all;
  std::vector<std::string> unread;
  for (const auto& [name, field] : fields_) {
    if (field.role == Role::kOther && !name.empty() && unread.size() < kMostNamesShown)
      unread.push_back(printable(clipped(name, 40)));
  }
  if (!unread.empty())
    all.push_back(fmt::format("these fields are ignored: {}", fmt::join(unread, ", ")));
  if (timed_ == false)
    all.emplace_back("it has no column of times, so its requests all come at once");
  if (!guessed_unit_.empty())
    all.push_back(fmt::format(
        "its times are taken to be in {}; a heading such as time_s or time_ms says which",
        guessed_unit_));
  if (const std::optional<std::string> guess = mark_.doubt()) all.push_back(*guess);
  if (empty_ > 0)
    all.push_back(fmt::format("{} of its lengths are 0, and are taken to be 1", empty_));
  return all;
}

}  // namespace rackcast::importers
