#include "io/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstring>
#include <fstream>

#include "io/limits.h"

namespace rackcast {
namespace {

namespace fs = std::filesystem;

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
    append_utf8(out, code >= 0xD800 && code < 0xE000 ? 0xFFFD : code);
  }
  return out;
}

// The bytes of the character that `bytes` starts with; none if that is not UTF-8.
std::size_t utf8_length(std::string_view bytes) {
  const auto byte = [&](std::size_t i) { return static_cast<unsigned char>(bytes[i]); };
  if (byte(0) < 0x80) return 1;
  const std::size_t length = byte(0) >= 0xF0 ? 4 : byte(0) >= 0xE0 ? 3 : 2;
  if (byte(0) < 0xC2 || byte(0) > 0xF4 || length > bytes.size()) return 0;
  unsigned code = byte(0) & (0x7FU >> length);
  for (std::size_t i = 1; i < length; ++i) {
    if ((byte(i) & 0xC0U) != 0x80) return 0;
    code = code << 6U | (byte(i) & 0x3FU);
  }
  constexpr std::array<unsigned, 5> kLeast{0, 0, 0x80, 0x800, 0x10000};
  return code >= kLeast.at(length) && code <= 0x10FFFF && code >> 11U != 0x1B ? length : 0;
}

// Windows-1252 is Latin-1 but for these, from 0x80.
unsigned from_windows(unsigned char c) {
  constexpr std::u16string_view kHigh = u"€?‚ƒ„…†‡ˆ‰Š‹Œ?Ž??‘’“”•–—˜™š›œ?žŸ";
  return c >= 0x80 && c < 0xA0 ? kHigh[c - 0x80] : c;
}

// Text copied from a Markdown page or a chat keeps its fence. Its lines keep their numbers.
void drop_fence(std::string& text) {
  const std::string_view body = trimmed(text);
  if (!body.starts_with("```") || !body.ends_with("\n```")) return;
  const auto start = static_cast<std::size_t>(body.data() - text.data());
  text.resize(start + body.size() - 3);
  text.erase(start, text.find('\n', start) - start);
}

// What a file that is not text is, by its first bytes.
std::string_view binary_kind(std::string_view bytes) {
  if (bytes.starts_with("PK\x03\x04") || bytes.starts_with("\xD0\xCF\x11\xE0"))
    return "a workbook, a document or an archive";
  if (bytes.starts_with("\x1F\x8B")) return "compressed";
  if (bytes.starts_with("\x89PNG") || bytes.starts_with("\xFF\xD8\xFF")) return "a picture";
  return bytes.starts_with("%PDF") ? "a PDF" : "";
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

bool write_all(int file, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(file, text.data(), text.size());
    if (written < 0 && errno != EINTR) return false;
    text.remove_prefix(std::max<ssize_t>(written, 0));
  }
  return true;
}

// Returns the reason if it fails. `finish` works on the open file once it holds the text.
template <class Finish>
std::string write_to(const fs::path& path, int flags, std::string_view text, Finish finish) {
  const int file = open(path.c_str(), O_WRONLY | O_CLOEXEC | flags, 0666);
  std::string why = file >= 0 && write_all(file, text) && finish(file) ? "" : std::strerror(errno);
  if (file >= 0 && close(file) != 0 && why.empty()) why = std::strerror(errno);
  return why;
}

}  // namespace

std::string decoded(std::string bytes) {
  if (bytes.starts_with("\xFF\xFE") || (bytes.size() > 1 && bytes[1] == 0)) {
    bytes = from_utf16(bytes, true);
  } else if (bytes.starts_with("\xFE\xFF") || (bytes.size() > 1 && bytes[0] == 0)) {
    bytes = from_utf16(bytes, false);
  }
  std::string text;
  for (std::string_view rest = bytes; !rest.empty();) {
    const std::size_t length = utf8_length(rest);
    if (length == 0) {
      append_utf8(text, from_windows(rest[0]));
    } else if (rest[0] == '\r') {
      if (!rest.substr(1).starts_with('\n') && !rest.substr(1).starts_with("\r\n")) text += '\n';
    } else if (length != 3 || !rest.starts_with("\xEF\xBB\xBF")) {
      text += rest.substr(0, length);
    }
    rest.remove_prefix(std::max<std::size_t>(length, 1));
  }
  drop_fence(text);
  return text;
}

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
    if (bytes.size() > kLargestFile) {
      throw fail(fmt::format("it is over {} MiB", kLargestFile >> 20U),
                 "check that it is the right file; of a long log, give the part that matters");
    }
  }
  if (in.bad()) throw fail(std::strerror(errno), "check the file, and the disk that it is on");
  if (const std::string_view kind = binary_kind(bytes); !kind.empty())
    throw fail(fmt::format("it is {}, not text", kind), "unpack it, or save it as text or as CSV");
  return std::make_shared<const Source>(
      Source{path.string(), decoded(std::move(bytes)), path.parent_path()});
}

void check_writable(const fs::path& path, const std::vector<std::string>& inputs) {
  std::error_code ignored;
  for (const std::string& input : inputs) {
    if (fs::equivalent(input, path, ignored))
      throw InputError(fmt::format("the output would overwrite {}", input), "name a new file");
  }
  if (path.empty()) throw InputError("the output file has no name", "name a file");
  if (fs::is_directory(path, ignored)) fail_to_write(path, "it is a folder");
  const fs::path folder = path.has_parent_path() ? path.parent_path() : ".";
  if (access((fs::exists(path, ignored) ? path : folder).c_str(), W_OK) != 0) {
    fail_to_write(path, std::strerror(errno));
  }
}

void write_file(const fs::path& path, std::string_view text) {
  check_writable(path);
  std::error_code error;
  // A device, a pipe or one of this process's streams cannot be replaced, only written to.
  const bool stream =
      path.string().starts_with("/dev/std") || path.string().starts_with("/dev/fd/");
  const bool exists = fs::exists(path, error);
  if (stream || (exists && !fs::is_regular_file(path, error))) {
    const std::string why = write_to(path, O_APPEND, text, [](int /*file*/) { return true; });
    if (!why.empty()) fail_to_write(path, why);
    return;
  }
  const fs::path target = exists ? fs::canonical(path, error) : path;
  static std::atomic<unsigned> drafts;
  const fs::path draft =
      target.parent_path() / fmt::format(".rackcast-{}-{}.part", getpid(), drafts++);
  const SignalsHeld held;
  fs::remove(draft, error);
  std::string why = write_to(draft, O_CREAT | O_EXCL, text, [&](int file) {
    if (struct stat old{}; stat(target.c_str(), &old) == 0) fchmod(file, old.st_mode & 0777U);
    // A full disk may show only now, as over NFS.
    return fsync(file) == 0 || errno == EINVAL;
  });
  if (why.empty() && std::rename(draft.c_str(), target.c_str()) == 0) return;
  if (why.empty()) why = std::strerror(errno);
  fs::remove(draft, error);
  fail_to_write(path, why);
}

}  // namespace rackcast
