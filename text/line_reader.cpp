#include "text/line_reader.h"

#include <fmt/format.h>
#include <zlib.h>

#include <utility>

#include "text/files.h"

namespace rackcast {
namespace {

constexpr std::size_t kBlockBytes = 1U << 16U;

void check_size(std::size_t bytes, std::size_t largest, const std::filesystem::path& path,
                const Place& named_at) {
  if (bytes <= largest) return;
  throw InputError(fmt::format("cannot read {}: it is over {} MiB", path.string(), largest >> 20U),
                   "give a part of it, such as its busiest day", named_at);
}

}  // namespace

LineReader::LineReader(std::filesystem::path path, Place named_at, std::size_t largest,
                       std::size_t longest_line)
    : path_(std::move(path)),
      named_at_(std::move(named_at)),
      largest_(largest),
      longest_line_(longest_line),
      in_(gzopen(path_.c_str(), "rbe"), gzclose) {
  std::error_code unknown;
  if (!in_ || std::filesystem::is_directory(path_, unknown)) open_input(path_, named_at_);
  log_input(path_);
  const std::size_t size = std::filesystem::file_size(path_, unknown);
  if (!unknown) check_size(size, largest_, path_, named_at_);
}

bool LineReader::read_more() {
  std::string bytes(kBlockBytes, '\0');
  bytes.resize(std::max(gzread(in_.get(), bytes.data(), kBlockBytes), 0));
  int status = Z_ERRNO;
  if (const char* why = gzerror(in_.get(), &status); status != Z_OK) {
    throw InputError(fmt::format("cannot read {}", why != nullptr ? why : path_.c_str()),
                     "it may be damaged or cut short; copy it again", named_at_);
  }
  if (!decoder_) check_is_text(bytes, path_, named_at_);
  check_size(bytes_read_ += bytes.size(), largest_, path_, named_at_);
  if (!decoder_) decoder_.emplace(bytes);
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

Place LineReader::place() const { return place_of_line(path_.string(), number_, line_); }

Place place_of_line(const std::string& file, int number, std::string_view line) {
  std::string text(std::max(number - 1, 0), '\n');
  return {std::make_shared<const Source>(Source{file, text.append(line), {}}), number, 1};
}

}  // namespace rackcast
