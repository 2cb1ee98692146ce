// The commands and their options, as data: the parser and the shell completions both read it.
#pragma once

#include <string>
#include <variant>
#include <vector>

namespace rackcast::cli {

inline constexpr int kDone = 0;
inline constexpr int kDefect = 1;
inline constexpr int kBadInput = 2;
inline constexpr int kCannotWork = 3;

struct Arguments {
  std::string scenario;
  std::vector<std::string> overrides;
  bool json = false;
  std::string csv;
  std::string html;
  int jobs = 0;

  std::string engine;
  std::string trace;
  bool bottlenecks = false;
  int top = 0;
  bool exhaustive = false;
  std::vector<std::string> vary;
  std::vector<std::string> offers;
  std::vector<std::string> job_files;
  std::string op = "all_reduce";
  std::vector<std::string> sizes;
  std::vector<std::string> tables;
  std::string file;
  std::string output;
  std::string export_as;
  std::string id;
  bool toml = false;
  std::string shell;
  std::string folder;
  std::string docs;
};

struct Option {
  std::string name;  // "--set", or "SCENARIO" for one given by position
  std::variant<bool Arguments::*, int Arguments::*, std::string Arguments::*,
               std::vector<std::string> Arguments::*>
      member;
  std::string help;
  std::string takes = {};  // how the help names its value: "FILE"
  bool required = false;
  std::vector<std::string> choices = {};  // offered by completion; the command checks the value
  int most = 0;                           // of a number, or of values by position; none is any
};

struct Command {
  std::string name;
  int (*body)(const Arguments&);  // returns the exit status
  std::string help;
  std::vector<Option> options = {};
};

inline const Option kScenario{"SCENARIO", &Arguments::scenario, "A TOML file", "", true};
inline const Option kSet{"--set", &Arguments::overrides, "Override a key; repeatable", "KEY=VALUE"};
inline const Option kJson{"--json", &Arguments::json, "Print JSON"};
inline const Option kCsv{"--csv", &Arguments::csv, "Write the results as a table", "FILE"};
inline const Option kHtml{"--html", &Arguments::html, "Write a report for a browser", "FILE"};
inline const Option kJobs{
    "--jobs", &Arguments::jobs, "Threads; all cores by default", "N", false, {}, 1024};

// Each file of commands lists its own.
std::vector<Command> study_commands();
std::vector<Command> scenario_commands();
std::vector<Command> measurement_commands();
std::vector<Command> import_commands();

}  // namespace rackcast::cli
