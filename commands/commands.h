// One table of commands and their options. The command line's parser, its help, the shell
// completions and the Python package are all made from it.
#pragma once

#include "commands/answers.h"
#include "report/html/page.h"
#include "text/reproduction.h"

namespace rackcast {

namespace html {
struct Decision;
struct Outline;
}  // namespace html

struct Arguments {
  std::string scenario;
  std::vector<std::string> overrides;
  bool json = false;
  std::string csv;
  std::string html;
  int jobs = 0;

  std::string engine;
  std::string trace;
  std::optional<bool> bottlenecks;
  int top = 0;
  bool exhaustive = false;
  std::vector<std::string> vary;
  std::vector<std::string> offers;
  std::vector<std::string> job_files;
  std::string op = "all_reduce";
  std::vector<std::string> sizes;
  std::vector<std::string> tables;
  std::string output;
  std::string export_as;
  std::string id;
  bool toml = false;
  std::string shell;
  std::string folder;
  std::string docs;
  std::string of = "keys";
  std::string algorithm;
  std::string reader;
  std::vector<std::string> points;
  std::string model;
  std::string node;
  int gpus = 0;
};

struct Option {
  std::string name;  // "--set", or "SCENARIO" for one given by position
  std::variant<bool Arguments::*, std::optional<bool> Arguments::*, int Arguments::*,
               std::string Arguments::*, std::vector<std::string> Arguments::*>
      member;
  std::string help;
  std::string takes = {};  // how the help names its value: "FILE"
  bool required = false;
  std::vector<std::string> choices = {};  // offered by completion; the command checks the value
  int most = 0;                           // limit on a number, or on positional values; 0 is none
  bool changes_answer = false;            // so a page's command to reproduce it includes it

  bool is_flag() const {
    return std::holds_alternative<bool Arguments::*>(member) ||
           std::holds_alternative<std::optional<bool> Arguments::*>(member);
  }
};

// A front end (the CLI or Python) reads the scenarios, from files or from Python's objects, and a
// command does the rest.
struct Request {
  Arguments arguments;
  std::vector<Document> scenarios = {};
  std::vector<Document> jobs = {};
  Work work = {};
  Bytes memory_budget{std::numeric_limits<double>::infinity()};
  bool refuses_unused_options = true;  // otherwise they are warned of
  // Takes the JSON of a large sweep piece by piece. Without it, the answer holds it all.
  std::function<void(std::string_view)> print = {};
  bool text_only = false;  // so what only the JSON, a table or a page shows need not be worked out

  const Document& scenario() const { return scenarios.at(0); }
};

// A command writes no file itself.
struct Response {
  Answer answer;
  std::vector<std::pair<std::string, std::string>> files = {};  // each one's path and its text
  std::vector<std::string> obstacles = {};  // that the answer's text does not give
  bool printed = false;  // its JSON, of which `answer` then holds what a page shows
  bool binary = false;   // its text is a file's bytes
};

struct Command {
  std::string name;
  Response (*ask)(const Request&);
  std::string help;
  std::vector<Option> options = {};
  const Metric& (*metrics)() = nullptr;              // of its JSON
  html::Outline (*outline)(const Field&) = nullptr;  // of its page
  bool survives_ctrl_c = false;  // and then returns the part of its answer that is done
  html::Decision (*decision)(const Field&) = nullptr;  // for the buyer's and the facility's pages
};

const std::vector<Command>& commands();
const Command* find_command(std::string_view name);

// The files and the command line that give this answer again.
Reproduction reproduction_for(const Command& command, const Request& request);

}  // namespace rackcast
