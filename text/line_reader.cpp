#include "text/line_reader.h"

#include <fmt/format.h>

#include <utility>

#include "text/files.h"

namespace rackcast {

LineReader::LineReader(std::filesystem::path path, Place named_at, std::size_t largest,
                       std::size_t longest_line)
    : bytes_(std::move(path), std::move(named_at), largest),
      longest_line_(longest_line),
      must_be_whole_(true) {}

LineReader::LineReader(ByteStream bytes, std::size_t longest_line)
    : bytes_(std::move(bytes)), longest_line_(longest_line) {}

bool LineReader::read_more() {
  const std::string_view bytes = bytes_.next();
  if (must_be_whole_ && bytes_.cut_short()) {
    throw InputError(fmt::format("cannot read {}: it is cut short", bytes_.path().string()),
                     "copy it again", bytes_.named_at());
  }
  if (!decoder_) {
    check_is_text(bytes, bytes_.path(), bytes_.named_at());
    decoder_.emplace(bytes);
  }
  text_.erase(0, std::exchange(taken_, 0));
  decoder_->append(bytes, text_);
  return !bytes.empty();
}

std::optional<std::string_view> LineReader::next() {
  for (bool more = true;; more = read_more()) {
    const std::string_view rest = std::string_view(text_).substr(taken_);
    std::size_t end = std::min(rest.find('\n'), rest.size());
    end = std::min(rest.substr(0, end).find('\r'), end);
    if (end > longest_line_) {
      ++number_;
      line_ = {};
      throw InputError(fmt::format("this line is over {} MiB", longest_line_ >> 20U),
                       "check that it is the right file", place());
    }
    // The line's end may be two characters.
    if (more && end + 1 >= rest.size()) continue;
    if (rest.empty()) return std::nullopt;
    taken_ += std::min(end + (rest.substr(end).starts_with("\r\n") ? 2 : 1), rest.size());
    ++number_;
    return line_ = rest.substr(0, end);
  }
}

Place LineReader::place() const { return place_of_line(bytes_.path().string(), number_, line_); }

Place place_of_line(const std::string& file, int number, std::string_view line) {
  std::string text(std::max(number - 1, 0), '\n');
  return {std::make_shared<const Source>(Source{file, text.append(line), {}}), number, 1};
}

}  // namespace rackcast
