#include "io/files.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <fstream>

namespace rackcast {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kLargestInput = 64U << 20U;

void append_utf8(std::string& out, unsigned code) {
  const unsigned tail = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  constexpr std::array<unsigned, 4> kLead{0, 0xC0, 0xE0, 0xF0};
  out += static_cast<char>(kLead.at(tail) | code >> (6 * tail));
  for (unsigned i = tail; i > 0; --i)
    out += static_cast<char>(0x80U | (code >> (6 * (i - 1)) & 0x3FU));
}

std::string from_utf16(std::string_view bytes, bool little) {
  const auto unit = [&](std::size_t i) -> unsigned {
    return static_cast<unsigned char>(bytes[little ? i : i + 1]) +
           256U * static_cast<unsigned char>(bytes[little ? i + 1 : i]);
  };
  std::string out;
  for (std::size_t i = 0; i + 1 < bytes.size(); i += 2) {
    unsigned code = unit(i);
    if (code >= 0xD800 && code < 0xDC00 && i + 3 < bytes.size()) {
      i += 2;
      code = 0x10000 + ((code & 0x3FFU) << 10U) + (unit(i) & 0x3FFU);
    }
    append_utf8(out, code);
  }
  return out;
}

bool is_utf8(std::string_view bytes) {
  int owed = 0;
  for (const unsigned char c : bytes) {
    if ((owed > 0) != ((c & 0xC0U) == 0x80)) return false;
    owed = owed > 0 ? owed - 1 : c >= 0xF0 ? 3 : c >= 0xE0 ? 2 : c >= 0xC0 ? 1 : 0;
  }
  return owed == 0;
}

std::string decoded(std::string bytes) {
  if (bytes.starts_with("\xFF\xFE") || (bytes.size() > 1 && bytes[1] == 0)) {
    bytes = from_utf16(bytes, true);
  } else if (bytes.starts_with("\xFE\xFF") || (bytes.size() > 1 && bytes[0] == 0)) {
    bytes = from_utf16(bytes, false);
  } else if (!is_utf8(bytes)) {
    std::string latin;
    for (const unsigned char c : bytes) append_utf8(latin, c);
    bytes = latin;
  }
  std::string text;
  for (std::size_t i = bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0; i < bytes.size(); ++i) {
    const bool before_newline = i + 1 < bytes.size() && bytes[i + 1] == '\n';
    if (bytes[i] != '\r' || !before_newline) text += bytes[i] == '\r' ? '\n' : bytes[i];
  }
  return text;
}

[[noreturn]] void fail_to_write(const fs::path& path, const std::string& why) {
  throw InputError(fmt::format("cannot write {}: {}", path.string(), why),
                   "name a file in a folder that exists, has room, and that you may write to");
}

// Holds Ctrl-C and its like back until the file is in place or cleared away.
class SignalsHeld {
 public:
  SignalsHeld() {
    sigset_t held;
    sigemptyset(&held);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&held, signal);
    pthread_sigmask(SIG_BLOCK, &held, &before_);
  }
  ~SignalsHeld() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }
  SignalsHeld(const SignalsHeld&) = delete;
  SignalsHeld& operator=(const SignalsHeld&) = delete;

 private:
  sigset_t before_{};
};

bool write_stream(const fs::path& path, std::string_view text) {
  std::ofstream out(path, std::ios::binary);
  out.write(text.data(), static_cast<std::streamsize>(text.size()));
  out.close();
  return !out.fail();
}

}  // namespace

std::shared_ptr<const Source> read_source(const fs::path& path, const Place& named_at) {
  const auto fail = [&](std::string_view why, std::string remedy) {
    return InputError(fmt::format("cannot read {}: {}", path.string(), why), std::move(remedy),
                      named_at);
  };
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) throw fail("it is a folder", "name a file");
  std::ifstream in(path, std::ios::binary);
  if (!in)
    throw fail(std::strerror(errno),
               "check the path; one in a file starts from that file's folder");
  std::string bytes;
  std::array<char, 1U << 14U> buffer{};
  while (in.read(buffer.data(), buffer.size()).gcount() > 0) {
    bytes.append(buffer.data(), in.gcount());
    if (bytes.size() > kLargestInput)
      throw fail("it is over 64 MiB", "check that it is the right file");
  }
  return std::make_shared<const Source>(
      Source{path.string(), decoded(std::move(bytes)), path.parent_path()});
}

void check_writable(const fs::path& path, const std::vector<std::string>& inputs) {
  std::error_code ignored;
  for (const std::string& input : inputs) {
    if (fs::equivalent(input, path, ignored))
      throw InputError(fmt::format("the output would overwrite {}", input), "name a new file");
  }
  if (fs::is_directory(path, ignored)) fail_to_write(path, "it is a folder");
  const fs::path folder = path.has_parent_path() ? path.parent_path() : ".";
  if (access((fs::exists(path, ignored) ? path : folder).c_str(), W_OK) != 0) {
    fail_to_write(path, std::strerror(errno));
  }
}

void write_file(const fs::path& path, std::string_view text) {
  check_writable(path);
  std::error_code error;
  // A device or a pipe cannot be replaced, only written to.
  if (fs::exists(path, error) && !fs::is_regular_file(path, error)) {
    if (!write_stream(path, text)) fail_to_write(path, std::strerror(errno));
    return;
  }
  const fs::path target = fs::exists(path, error) ? fs::canonical(path) : path;
  const fs::path draft = fmt::format("{}.{}.part", target.string(), getpid());
  const SignalsHeld held;
  if (write_stream(draft, text) && std::rename(draft.c_str(), target.c_str()) == 0) return;
  const std::string why = std::strerror(errno);
  fs::remove(draft, error);
  fail_to_write(path, why);
}

}  // namespace rackcast
