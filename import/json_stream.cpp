#include "import/json_stream.h"

#include <nlohmann/json.hpp>

#include "text/limits.h"
#include "text/unicode.h"

namespace rackcast::importers {
namespace {

using namespace std::string_view_literals;

// The library holds a token whole, so the input ends at one that is longer than a line may be.
struct Blocks {
  const std::function<std::string_view()>& next;
  std::size_t since_token = 0;
};

// It is equal to the end once no block is left.
class BlockBytes {
 public:
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = char;

  BlockBytes() = default;
  explicit BlockBytes(Blocks& blocks) : blocks_(&blocks) { refill(); }

  char operator*() const { return *at_; }
  BlockBytes& operator++() {
    if (++at_ == end_) refill();
    return *this;
  }
  bool operator==(const BlockBytes& other) const { return at_ == other.at_; }

 private:
  void refill() {
    const std::string_view block = blocks_->since_token > kLongestTraceToken ? "" : blocks_->next();
    blocks_->since_token += block.size();
    at_ = block.empty() ? nullptr : block.data();
    end_ = block.data() + block.size();
  }

  Blocks* blocks_ = nullptr;
  const char* at_ = nullptr;
  const char* end_ = nullptr;
};

// The events are in `traceEvents`, or are the whole file.
class EventFields final : public nlohmann::json_sax<nlohmann::json> {
 public:
  EventFields(Blocks& blocks, const std::function<void(const TraceEvent&)>& take)
      : blocks_(blocks), take_(take) {}

  bool null() override { return true; }
  bool boolean(bool /*flag*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool number_integer(number_integer_t value) override {
    return number(static_cast<double>(value));
  }
  bool number_unsigned(number_unsigned_t value) override {
    return number(static_cast<double>(value));
  }
  bool number_float(number_float_t value, const string_t& /*spelt*/) override {
    return number(value);
  }
  bool string(string_t& value) override {
    blocks_.since_token = 0;
    if (depth_ == event_depth_ && key_ == "name"sv) event_.name = value;
    if (depth_ == event_depth_ && key_ == "cat"sv) event_.category = value;
    if (depth_ == 3 && section_ == "deviceProperties" && key_ == "name" && header.gpu.empty())
      header.gpu = clipped(value, 100);
    return true;
  }
  bool key(string_t& name) override {
    if (depth_ == 1) section_ = name;
    if (depth_ <= 3) key_ = name;
    return true;
  }
  bool start_object(std::size_t /*size*/) override { return ++depth_ <= kDeepestTrace; }
  bool start_array(std::size_t /*size*/) override {
    if (depth_ == 0 || (depth_ == 1 && section_ == "traceEvents")) event_depth_ = depth_ + 2;
    return ++depth_ <= kDeepestTrace;
  }
  bool end_object() override {
    if (depth_-- != event_depth_) return true;
    take_(event_);
    event_.name.clear();
    event_.category.clear();
    event_.duration = -1;
    return true;
  }
  bool end_array() override {
    if (depth_-- == event_depth_ - 1) event_depth_ = -1;
    return true;
  }
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::detail::exception& /*error*/) override {
    return false;
  }

  TraceHeader header;

 private:
  static constexpr int kDeepestTrace = 4 * kDeepestNesting;

  bool number(double value) {
    blocks_.since_token = 0;
    if (depth_ == event_depth_ && key_ == "ts"sv) event_.start = value;
    if (depth_ == event_depth_ && key_ == "dur"sv) event_.duration = value;
    if (depth_ != 2 || section_ != "distributedInfo" || !(value >= 0 && value < 1e9)) return true;
    if (key_ == "rank") header.rank = static_cast<int>(value);
    if (key_ == "world_size") header.world_size = static_cast<int>(value);
    return true;
  }

  Blocks& blocks_;
  const std::function<void(const TraceEvent&)>& take_;
  TraceEvent event_;
  std::string section_;
  std::string key_;
  int depth_ = 0;
  int event_depth_ = -1;
};

}  // namespace

TraceHeader read_trace_events(const std::function<std::string_view()>& next,
                              const std::function<void(const TraceEvent&)>& take) {
  Blocks blocks{next};
  EventFields fields(blocks, take);
  const bool whole = nlohmann::json::sax_parse(BlockBytes(blocks), BlockBytes(), &fields);
  fields.header.cut_short = !whole;
  return fields.header;
}

}  // namespace rackcast::importers
