// The commands that take the files that users already have.
#include <fmt/core.h>

#include "cli/commands.h"
#include "cli/terminal.h"
#include "io/calibrate_answer.h"
#include "io/files.h"
#include "io/import/import.h"
#include "io/scenario/reader.h"

namespace rackcast::cli {
namespace {

int calibrate(const Arguments& arguments) {
  const Document base = load_document(arguments.scenario, arguments.overrides);
  check_writable(arguments.output, arguments.tables);
  check_writable(arguments.output, base.files());
  const CalibrateAnswer answer = calibrate_answer(base, arguments.tables, arguments.jobs);
  write_file(arguments.output, answer.toml);
  warn(answer.warnings);
  print(arguments.json ? answer.json
                       : fmt::format("{}\nTo use it, set software.calibration to {}\n", answer.text,
                                     Value{arguments.output}.toml()));
  return kDone;
}

int import_as_toml(const Arguments& arguments) {
  if (!arguments.output.empty()) check_writable(arguments.output, {arguments.file});
  const Imported imported = import_file(arguments.file == "-" ? "/dev/stdin" : arguments.file);
  warn(imported.warnings);
  if (arguments.output.empty()) {
    print(imported.toml());
  } else {
    write_file(arguments.output, imported.toml());
  }
  return kDone;
}

}  // namespace

std::vector<Command> import_commands() {
  return {
      {"calibrate",
       calibrate,
       "Fit the constants to your own runs, and check the network against nccl-tests",
       {kScenario,
        kSet,
        {"FILE", &Arguments::tables,
         "CSV files of runs, or the output of nccl-tests; the scenario gives what they leave "
         "out",
         "", true},
        {"--output", &Arguments::output, "The calibration file to write", "FILE", true},
        kJson,
        kJobs}},
      {"import",
       import_as_toml,
       "Print another tool's file as scenario tables",
       {{"FILE", &Arguments::file,
         "A Hugging Face config.json, a Megatron-LM command or log, nvidia-smi topo -m, Slurm's "
         "topology.conf, or a result; - is standard input",
         "", true},
        {"--output", &Arguments::output, "Write the tables to a file instead", "FILE"}}}};
}

}  // namespace rackcast::cli
