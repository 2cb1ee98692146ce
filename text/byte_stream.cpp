#include "text/byte_stream.h"

#include <fmt/format.h>
#include <zlib.h>

#include <utility>

#include "text/files.h"

namespace rackcast {
namespace {

constexpr std::size_t kBlockBytes = 1U << 16U;

}  // namespace

ByteStream::ByteStream(std::filesystem::path path, Place named_at, std::size_t largest)
    : path_(std::move(path)),
      named_at_(std::move(named_at)),
      largest_(largest),
      in_(gzopen(path_.c_str(), "rbe"), gzclose) {
  std::error_code unknown;
  if (!in_ || std::filesystem::is_directory(path_, unknown)) open_input(path_, named_at_);
  log_input(path_);
  const std::size_t size = std::filesystem::file_size(path_, unknown);
  if (!unknown) check_size(size);
}

void ByteStream::check_size(std::size_t bytes) const {
  if (bytes <= largest_) return;
  throw InputError(
      fmt::format("cannot read {}: it is over {} MiB", path_.string(), largest_ >> 20U),
      "give a part of it, such as its busiest day", named_at_);
}

std::string_view ByteStream::next() {
  if (std::exchange(peeked_, false)) return block_;
  block_.resize(kBlockBytes);
  block_.resize(std::max(gzread(in_.get(), block_.data(), kBlockBytes), 0));
  int status = Z_ERRNO;
  const char* why = gzerror(in_.get(), &status);
  cut_short_ = cut_short_ || status == Z_BUF_ERROR;
  if (status != Z_OK && !cut_short_) {
    throw InputError(fmt::format("cannot read {}", why != nullptr ? why : path_.c_str()),
                     "it may be damaged; copy it again", named_at_);
  }
  check_size(bytes_read_ += block_.size());
  return block_;
}

std::string_view ByteStream::peek() {
  const std::string_view bytes = next();
  peeked_ = true;
  return bytes;
}

}  // namespace rackcast
