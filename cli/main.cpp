#include <CLI/CLI.hpp>
#include <csignal>

#include "cli/commands.h"
#include "cli/terminal.h"
#include "io/diagnostic.h"
#include "models/basics.h"

namespace rackcast::cli {
namespace {

using Command = int (*)(const Arguments&);

// Declares the commands; parsing then fills `a`, and sets `chosen`.
void declare(CLI::App& app, Arguments& a, Command& chosen) {
  const auto command = [&](const char* name, Command body, const char* help) {
    return app.add_subcommand(name, help)->callback([&chosen, body] { chosen = body; });
  };
  const auto overrides = [&](CLI::App* c) {
    c->add_option("--set", a.overrides, "Override a key; repeatable")
        ->type_name("KEY=VALUE")
        ->allow_extra_args(false);
  };
  const auto scenario = [&](CLI::App* c) {
    c->add_option("SCENARIO", a.scenario, "A TOML file")->required();
    overrides(c);
  };
  const auto json = [&](CLI::App* c) { c->add_flag("--json", a.json, "Print JSON"); };
  const auto jobs = [&](CLI::App* c) {
    c->add_option("--jobs", a.jobs, "Threads; all cores by default")->check(CLI::Range(1, 1024));
  };

  CLI::App* c =
      command("run", run, "Simulate a training step: time, memory, bottlenecks and power");
  scenario(c);
  c->add_option("--engine", a.engine,
                "folded, full or simgrid; by default the cheapest that serves");
  c->add_option("--trace", a.trace, "Write the step for Perfetto")->type_name("FILE");
  c->add_flag("--bottlenecks", a.bottlenecks, "Find the bottlenecks under full and simgrid too");
  json(c);
  jobs(c);

  c = command("collective", collective, "What nccl-tests should print on this cluster");
  scenario(c);
  c->add_option("--op", a.op,
                "all_reduce (the default), all_gather, reduce_scatter, all_to_all or send_recv");
  c->add_option("--bytes", a.sizes,
                "A size, such as \"1 GiB\"; repeatable; by default 1 KiB to 16 GiB")
      ->allow_extra_args(false);
  json(c);

  c = command("validate", validate, "Predicted against measured, for a table of runs");
  c->add_option("RUNS", a.tables, "A CSV file; by default the published runs")->expected(0, 1);
  overrides(c);
  json(c);
  jobs(c);

  c = command("calibrate", calibrate, "Fit the constants to your own runs");
  scenario(c);
  c->add_option("FILE", a.tables, "CSV files of runs; the scenario gives what they leave out")
      ->required();
  c->add_option("--output", a.output, "The calibration file to write")
      ->required()
      ->type_name("FILE");
  json(c);
  jobs(c);

  c = command("export", export_as,
              "A bill of materials, a cable list, or the topology for another tool");
  scenario(c);
  c->add_option("--as", a.export_as, "bom, cables, dot, slurm or simgrid")->required();

  c = command("catalog", catalog, "List the hardware, models and stacks, or show one");
  c->add_option("ID", a.id, "An entry, to show with its sources");
  c->add_flag("--toml", a.toml, "Print it as a file to edit and use as a preset");
  json(c);

  command("reference", reference, "List every scenario key");

  c = command("refit", refit, "Refit the shipped constants to the published measurements");
  c->add_option("FOLDER", a.folder, "Holds runs.csv and the tables of kernels and collectives")
      ->required();
  c->add_option("--output", a.output, "The constants file to write")->required()->type_name("FILE");
  c->add_option("--docs", a.docs,
                "Also leave each source out, set the bands, and write the pages here")
      ->type_name("FOLDER");
  json(c);
  jobs(c);
}

int dispatch(int argc, char** argv) {
  CLI::App app("Rackcast simulates training on GPU clusters.", "rackcast");
  app.set_version_flag("--version", "rackcast " RACKCAST_VERSION);
  app.require_subcommand(0, 1);
  Arguments arguments;
  Command chosen = nullptr;
  declare(app, arguments, chosen);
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
  if (chosen != nullptr) return chosen(arguments);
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
  try {
    return cli::dispatch(argc, argv);
  } catch (const rackcast::InputError& error) {
    cli::complain(error.what());
    return cli::kBadInput;
  } catch (const rackcast::Infeasible& reason) {
    cli::complain("Cannot work: " + rackcast::printable(reason.what()) + ".\n");
    return cli::kCannotWork;
  } catch (const std::exception& defect) {
    cli::complain(std::string("rackcast has a defect; please report it, with the scenario: ") +
                  defect.what() + "\n");
    return cli::kDefect;
  }
}
