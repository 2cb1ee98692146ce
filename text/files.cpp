#include "text/files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstring>
#include <fstream>
#include <mutex>

#include "text/limits.h"
#include "text/unicode.h"

namespace rackcast {
namespace {

namespace fs = std::filesystem;

struct OpenLogs {
  std::mutex mutex;
  std::vector<std::set<std::string>*> files;
};

OpenLogs& open_logs() {
  static OpenLogs logs;
  return logs;
}

[[noreturn]] void fail_to_read(const fs::path& path, std::string_view why, std::string remedy,
                               const Place& named_at) {
  throw InputError(fmt::format("cannot read {}: {}", path.string(), why), std::move(remedy),
                   named_at);
}

// Removes the code fence round text copied from Markdown or a chat. Line numbers stay the same.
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

// Blocks SIGINT, SIGTERM and SIGHUP until the file is in place or its temporary is removed.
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
  bytes = to_utf8(bytes);
  std::string text;
  for (std::string_view rest = bytes; !rest.empty(); rest.remove_prefix(1)) {
    if (rest[0] != '\r') {
      text += rest[0];
    } else if (!rest.starts_with("\r\n") && !rest.starts_with("\r\r\n")) {
      text += '\n';
    }
  }
  drop_fence(text);
  return text;
}

void log_input(const fs::path& path) {
  std::error_code ignored;
  const std::string whole = fs::absolute(path, ignored).string();
  const std::scoped_lock lock(open_logs().mutex);
  for (std::set<std::string>* files : open_logs().files) files->insert(whole);
}

std::ifstream open_input(const fs::path& path, const Place& named_at) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored))
    fail_to_read(path, "it is a folder", "name a file", named_at);
  std::ifstream in(path, std::ios::binary);
  if (!in) {
    fail_to_read(path, std::strerror(errno),
                 "check the path; one in a file starts from that file's folder", named_at);
  }
  log_input(path);
  return in;
}

void check_is_text(std::string_view start, const fs::path& path, const Place& named_at) {
  if (const std::string_view kind = binary_kind(start); !kind.empty()) {
    fail_to_read(path, fmt::format("it is {}, not text", kind),
                 "unpack it, or save it as text or as CSV", named_at);
  }
}

std::shared_ptr<const Source> read_source(const fs::path& path, const Place& named_at) {
  std::ifstream in = open_input(path, named_at);
  std::string bytes;
  std::array<char, 1U << 14U> buffer{};
  while (in.read(buffer.data(), buffer.size()).gcount() > 0) {
    bytes.append(buffer.data(), in.gcount());
    if (bytes.size() > kLargestFile) {
      fail_to_read(path, fmt::format("it is over {} MiB", kLargestFile >> 20U),
                   "check that it is the right file; of a long log, give the part that matters",
                   named_at);
    }
  }
  if (in.bad())
    fail_to_read(path, std::strerror(errno), "check the file, and the disk that it is on",
                 named_at);
  check_is_text(bytes, path, named_at);
  return std::make_shared<const Source>(
      Source{path.string(), decoded(std::move(bytes)), path.parent_path()});
}

InputLog::InputLog() {
  const std::scoped_lock lock(open_logs().mutex);
  open_logs().files.push_back(&files_);
}

InputLog::~InputLog() {
  const std::scoped_lock lock(open_logs().mutex);
  std::erase(open_logs().files, &files_);
}

std::vector<std::string> InputLog::files() const {
  const std::scoped_lock lock(open_logs().mutex);
  return {files_.begin(), files_.end()};
}

std::size_t InputLog::size() const {
  const std::scoped_lock lock(open_logs().mutex);
  return files_.size();
}

void check_writable(const fs::path& path, const std::vector<std::string>& inputs) {
  std::error_code ignored;
  for (const std::string& input : inputs) {
    if (!fs::equivalent(input, path, ignored)) continue;
    const bool as_named = fs::absolute(path, ignored) == fs::absolute(input, ignored);
    throw InputError(fmt::format("the output would overwrite {}, which is {}", path.string(),
                                 as_named ? "an input" : "the input " + input),
                     "name a new file");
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
