#include "cli/execute.h"

#include <fmt/format.h>

#include <atomic>
#include <chrono>
#include <csignal>

#include "cli/terminal.h"
#include "commands/pages.h"
#include "scenario/reader.h"
#include "scenario/spec.h"
#include "studies/starter/starter.h"
#include "text/files.h"

namespace rackcast::cli {

namespace {

std::atomic<bool> interrupted = false;  // NOLINT(*-non-const-global-variables): a signal sets it

// A later Ctrl-C ends the process. One that follows at once is the same request: `timeout` and job
// schedulers signal both the process and its group.
void interrupt(int signal) {
  using Clock = std::chrono::steady_clock;
  static std::atomic<Clock::time_point> first = Clock::time_point::max();
  const Clock::time_point now = Clock::now();
  if (!interrupted.exchange(true)) {
    first = now;
  } else if (now - std::chrono::seconds(1) > first.load()) {
    static_cast<void>(std::signal(signal, SIG_DFL));
    static_cast<void>(std::raise(signal));
  }
}

Request request_for(const Command& command, const Arguments& arguments,
                    std::vector<std::string>& warnings) {
  Request request{arguments};
  request.text_only = !arguments.json && arguments.csv.empty() && arguments.html.empty();
  if (!arguments.scenario.empty()) {
    request.scenarios.push_back(load_document(arguments.scenario, arguments.overrides));
  } else if (command.name == "run") {
    request.scenarios.push_back(typed_document(arguments.overrides, warnings));
  }
  for (const std::string& path : arguments.offers)
    request.scenarios.push_back(load_document(path, arguments.overrides));
  std::vector<std::string> for_jobs = arguments.overrides;
  std::erase_if(for_jobs, [](const std::string& set) { return !is_job_key(trimmed(set)); });
  for (const std::string& path : arguments.job_files)
    request.jobs.push_back(load_document(path, for_jobs));

  return request;
}

// The files that a command writes, held against those that it reads.
class Outputs {
 public:
  explicit Outputs(const Arguments& arguments) {
    for (const std::string& path :
         {arguments.csv, arguments.html, arguments.trace, arguments.output}) {
      if (!path.empty()) paths_.push_back(path);
    }
  }

  // Throws InputError if one could not be written, or is an input.
  void check() {
    const std::vector<std::string> inputs = inputs_.files();
    std::set<std::filesystem::path> places;
    for (const std::string& path : paths_) {
      check_writable(path, inputs);
      std::error_code error;
      const auto place = std::filesystem::weakly_canonical(std::filesystem::absolute(path), error);
      if (!places.insert(error ? std::filesystem::path(path) : place).second)
        throw InputError(fmt::format("two outputs would both go to {}", path),
                         "give each its own file");
    }
    checked_ = inputs.size();
  }

  // A study reads most of its files as it starts, so this stops it before its long work.
  void check_new_inputs() {
    if (!paths_.empty() && inputs_.size() > checked_) check();
  }

  // Writes none of them unless all pass the check.
  void write(const std::vector<std::pair<std::string, std::string>>& files) {
    paths_.clear();
    for (const auto& [path, text] : files) paths_.push_back(path);
    check();
    for (const auto& [path, text] : files) write_file(path, text);
  }

 private:
  InputLog inputs_;
  std::vector<std::string> paths_;
  std::size_t checked_ = 0;
};

// A scenario from a pipe has no folder for its relative paths, so its page gives the resolved
// scenario instead.
Reproduction reproduction_of_files(const Command& command, const Request& request) {
  std::vector<std::string> paths = request.arguments.offers;
  paths.insert(paths.end(), request.arguments.job_files.begin(), request.arguments.job_files.end());
  if (!request.arguments.scenario.empty()) paths.push_back(request.arguments.scenario);
  const auto is_file = [](const std::string& path) {
    std::error_code ignored;
    return std::filesystem::is_regular_file(path, ignored);
  };
  return std::all_of(paths.begin(), paths.end(), is_file) ? reproduction_for(command, request)
                                                          : Reproduction{};
}

}  // namespace

int execute(const Command& command, const Arguments& arguments) {
  Outputs outputs(arguments);
  const PageReader reader = page_reader(command.name, arguments.reader);
  if (!arguments.reader.empty() && arguments.html.empty())
    throw InputError("--for picks the reader of a report, and none is asked for",
                     "add --html FILE");
  std::vector<std::string> assumed;
  Request request = request_for(command, arguments, assumed);
  warn(assumed);
  outputs.check();
  if (command.survives_ctrl_c) static_cast<void>(std::signal(SIGINT, interrupt));
  ProgressLine progress;
  request.work = {arguments.jobs, [&](std::string_view doing, double share) {
                    if (interrupted) throw Interrupted();
                    outputs.check_new_inputs();
                    progress.show(doing, share);
                  }};
  request.print = [&](std::string_view text) {
    progress.clear();
    print(text);
  };
  auto [answer, files, obstacles, printed, binary] = command.ask(request);
  progress.clear();
  if (binary && !answer.text.empty() && output_is_terminal())
    throw InputError("a workbook is not text, and would garble the terminal",
                     "add --output bill.xlsx");

  if (!arguments.csv.empty()) files.emplace_back(arguments.csv, std::move(answer.csv));
  if (!arguments.html.empty())
    files.emplace_back(arguments.html,
                       html_page({answer.question, answer.json, answer.warnings,
                                  reproduction_of_files(command, request), reader}));
  outputs.write(files);
  warn(answer.warnings);
  if (!printed) print(arguments.json ? answer.json : answer.text);
  for (const std::string& why : obstacles) complain("Cannot work: " + printable(why) + ".\n");
  if (interrupted) return kInterrupted;
  return answer.works && obstacles.empty() ? kDone : kCannotWork;
}

}  // namespace rackcast::cli
