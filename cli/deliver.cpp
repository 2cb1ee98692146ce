#include "cli/deliver.h"

#include "cli/terminal.h"
#include "io/files.h"

namespace rackcast::cli {

void check_outputs(const Arguments& arguments, const std::vector<std::string>& inputs) {
  if (!arguments.csv.empty()) check_writable(arguments.csv, inputs);
}

int deliver(const Arguments& arguments, const Answer& answer) {
  if (!arguments.csv.empty()) write_file(arguments.csv, answer.csv);
  warn(answer.warnings);
  print(arguments.json ? answer.json : answer.text);
  return answer.works ? kDone : kCannotWork;
}

}  // namespace rackcast::cli
