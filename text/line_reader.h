// A text file of any length, a line at a time, decoded as read_source decodes it. It may be
// gzipped.
#pragma once

#include "text/byte_stream.h"
#include "text/unicode.h"

namespace rackcast {

// Of one line of a file that is not held. It is costly, and meant for errors.
Place place_of_line(const std::string& file, int number, std::string_view line);

class LineReader {
 public:
  // These throw InputError, as ByteStream's do, and for a file that is cut short.
  LineReader(std::filesystem::path path, Place named_at, std::size_t largest,
             std::size_t longest_line);
  // This one gives what a cut-off file holds.
  LineReader(ByteStream bytes, std::size_t longest_line);
  // Empty after the last. The text lasts until the next call.
  std::optional<std::string_view> next();

  int number() const { return number_; }
  // Of the last line.
  Place place() const;
  bool cut_short() const { return bytes_.cut_short(); }

 private:
  bool read_more();

  ByteStream bytes_;
  std::size_t longest_line_;
  bool must_be_whole_ = false;
  std::optional<Utf8Stream> decoder_;
  std::string text_;
  std::size_t taken_ = 0;
  std::string_view line_;
  int number_ = 0;
};

}  // namespace rackcast
