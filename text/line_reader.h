// A text file of any length, a line at a time, decoded as read_source decodes it. It may be
// gzipped.
#pragma once

#include "text/diagnostic.h"
#include "text/unicode.h"

struct gzFile_s;

namespace rackcast {

// Of one line of a file that is not held. It is costly, and meant for errors.
Place place_of_line(const std::string& file, int number, std::string_view line);

class LineReader {
 public:
  // These throw InputError; at once, if the file is over `largest` bytes. Nor may it
  // expand to more.
  LineReader(std::filesystem::path path, Place named_at, std::size_t largest,
             std::size_t longest_line);
  // Empty after the last. The text lasts until the next call.
  std::optional<std::string_view> next();

  int number() const { return number_; }
  // Of the last line.
  Place place() const;

 private:
  bool read_more();

  std::filesystem::path path_;
  Place named_at_;
  std::size_t largest_;
  std::size_t longest_line_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> in_;
  std::optional<Utf8Stream> decoder_;
  std::size_t bytes_read_ = 0;
  std::string text_;
  std::size_t taken_ = 0;
  std::string_view line_;
  int number_ = 0;
};

}  // namespace rackcast
