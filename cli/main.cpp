#include <CLI/CLI.hpp>
#include <csignal>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "cli/completion.h"
#include "cli/execute.h"
#include "cli/terminal.h"
#include "commands/commands.h"
#include "models/basics.h"
#include "text/diagnostic.h"

namespace rackcast::cli {
namespace {

template <class T>
CLI::Option* add(CLI::App& app, const Option& option, T& value) {
  if constexpr (std::is_same_v<T, bool>) {
    return app.add_flag(option.name, value, option.help);
  } else if constexpr (std::is_same_v<T, std::optional<bool>>) {
    return app.add_flag_function(
        option.name, [&value](std::int64_t count) { value = count > 0; }, option.help);
  } else {
    CLI::Option* added = app.add_option(option.name, value, option.help);
    if (!option.takes.empty()) added->type_name(option.takes);
    if constexpr (std::is_same_v<T, std::string>) {
      if (option.required)
        added->check(
            [](const std::string& text) { return std::string(text.empty() ? "it is empty" : ""); });
    }
    if constexpr (std::is_same_v<T, int>) {
      added->check(CLI::Range(1, option.most));
    } else if (option.name.starts_with("--")) {
      added->allow_extra_args(false);
    } else if (option.most > 0) {
      added->expected(0, option.most);
    }
    return added;
  }
}

int dispatch(int argc, char** argv) {
  CLI::App app("Rackcast simulates GPU clusters, and plans what to buy.", "rackcast");
  app.set_version_flag("--version", "rackcast " RACKCAST_VERSION);
  app.require_subcommand(0, 1);
  Arguments arguments;
  std::vector<Command> commands = rackcast::commands();
  commands.push_back(completion_command());
  if (argc > 1 && argv[1] == kCompleteWord) {
    print(completions(commands, {argv + 2, argv + argc}));
    return kDone;
  }
  const Command* chosen = nullptr;
  for (const Command& command : commands) {
    CLI::App* sub = app.add_subcommand(command.name, command.help);
    sub->callback([&] { chosen = &command; });
    for (const Option& option : command.options) {
      std::visit(
          [&](auto member) { add(*sub, option, arguments.*member)->required(option.required); },
          option.member);
    }
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    const auto used = app.get_subcommands();
    throw InputError(
        error.what(),
        "see: rackcast " + (used.empty() ? "" : used.front()->get_name() + " ") + "--help");
  }
  if (chosen != nullptr) return execute(*chosen, arguments);
  complain(app.help());
  return kBadInput;
}

}  // namespace
}  // namespace rackcast::cli

int main(int argc, char** argv) {
  namespace cli = rackcast::cli;
  // A closed pipe or a file-size limit then fails the write, which says so.
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
#ifdef __GLIBC__
  // Each simulation then reuses the memory of the last, where it would ask the system for it again.
  constexpr int kKeptBytes = 32 << 20;
  mallopt(M_MMAP_THRESHOLD, kKeptBytes);
  mallopt(M_TRIM_THRESHOLD, kKeptBytes);
  mallopt(M_TOP_PAD, kKeptBytes / 2);
#endif
  try {
    return cli::dispatch(argc, argv);
  } catch (const rackcast::InputError& error) {
    cli::complain(error.what());
    return cli::kBadInput;
  } catch (const rackcast::Infeasible& reason) {
    cli::complain("Cannot work: " + rackcast::printable(reason.what()) + ".\n");
    return cli::kCannotWork;
  } catch (const std::bad_alloc&) {
    cli::complain(
        "Cannot work: this machine ran out of memory; use --jobs 1, fewer points or fewer GPUs.\n");
    return cli::kCannotWork;
  } catch (const std::exception& defect) {
    cli::complain(std::string("rackcast has a defect; please report it, with the scenario: ") +
                  defect.what() + "\n");
    return cli::kDefect;
  }
}
