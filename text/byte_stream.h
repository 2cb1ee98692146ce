// A file of any length, a block at a time. It may be gzipped.
#pragma once

#include "text/diagnostic.h"

struct gzFile_s;

namespace rackcast {

class ByteStream {
 public:
  // These throw InputError; at once, if the file is over `largest` bytes. Nor may it expand to
  // more.
  ByteStream(std::filesystem::path path, Place named_at, std::size_t largest);
  // Empty at the end. The bytes last until the next call.
  std::string_view next();
  // What that will give.
  std::string_view peek();

  const std::filesystem::path& path() const { return path_; }
  const Place& named_at() const { return named_at_; }
  // Its gzip stream stopped before its end.
  bool cut_short() const { return cut_short_; }

 private:
  void check_size(std::size_t bytes) const;

  std::filesystem::path path_;
  Place named_at_;
  std::size_t largest_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> in_;
  std::string block_;
  bool peeked_ = false;
  bool cut_short_ = false;
  std::size_t bytes_read_ = 0;
};

}  // namespace rackcast
