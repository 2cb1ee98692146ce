// rackcast._core: the calls that the command makes, which python/rackcast wraps.
#include <fmt/format.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <chrono>

#include "cli/terminal.h"
#include "commands/commands.h"
#include "commands/option_value.h"
#include "commands/pages.h"
#include "import/import.h"
#include "python/binding/documents.h"
#include "scenario/fleet_settings.h"
#include "scenario/key_check.h"
#include "scenario/reader.h"
#include "scenario/reproduction.h"
#include "scenario/settings.h"
#include "scenario/spec.h"
#include "text/files.h"

namespace rackcast::python {
namespace {

namespace py = pybind11;
using Strings = std::vector<std::string>;
using Released = py::call_guard<py::gil_scoped_release>;

// These cross into Python as tuples.
using PlainReproduction = std::pair<std::vector<std::pair<std::string, std::string>>, std::string>;
using PlainAnswer = std::tuple<std::string, std::string, std::string, std::string, Strings, bool>;
using PlainRow = std::tuple<std::size_t, bool, Record, Record, std::string, Strings>;
// Each value is TOML. An axis with no key is a list of points, each as --point has it.
using PlainAxes = std::vector<std::pair<std::string, Strings>>;

PlainAnswer plain_answer(Answer a) {
  return {std::move(a.question), std::move(a.json),     std::move(a.text),
          std::move(a.csv),      std::move(a.warnings), a.works};
}

py::object object_of(const Value& value) {
  if (const auto* list = value.as<List>()) {
    py::list items;
    for (const Value& item : *list) items.append(object_of(item));
    return py::object(std::move(items));
  }
  if (const auto* flag = value.as<bool>()) return py::bool_(*flag);
  if (const auto* whole = value.as<std::int64_t>()) return py::int_(*whole);
  if (const auto* number = value.as<double>()) return py::float_(*number);
  return py::str(value.text());
}

// Runs Python's signal handlers, and throws what they raise. Taking the GIL may mean waiting for
// another thread, so it is not taken at every report.
Work interruptible(int jobs) {
  using Clock = std::chrono::steady_clock;
  if (jobs < 0 || jobs > 1024)
    throw InputError(fmt::format("jobs is {}", jobs), "give 1 to 1024, or 0 for every core");
  const auto next = std::make_shared<Clock::time_point>(Clock::now());
  return {jobs, [next](std::string_view /*doing*/, double /*share*/) {
            if (Clock::now() < *next) return;
            const py::gil_scoped_acquire gil;
            if (PyErr_CheckSignals() != 0) throw py::error_already_set();
            *next = Clock::now() + std::chrono::milliseconds(50);
          }};
}

template <class T>
constexpr std::string_view wanted_for() {
  if (std::is_same_v<T, int>) return "a whole number";
  if (std::is_same_v<T, std::string>) return "text";
  return std::is_same_v<T, Strings> ? "a list of texts" : "True or False";
}

// `options` go by their names in the table of commands: "--top", "RUNS".
Request request_of(const Command& command, std::vector<Document> scenarios,
                   std::vector<Document> jobs, const py::dict& options) {
  Request request{
      .scenarios = std::move(scenarios), .jobs = std::move(jobs), .refuses_unused_options = false};
  for (const auto& given : options) {
    const auto name = given.first.cast<std::string>();
    const auto option = std::find_if(command.options.begin(), command.options.end(),
                                     [&](const Option& it) { return it.name == name; });
    if (option == command.options.end())
      throw std::logic_error(command.name + " has no option " + name);
    std::visit(
        [&]<class T>(T Arguments::*member) {
          const std::string word = name.substr(name.find_first_not_of('-'));
          T& value = request.arguments.*member;
          try {
            value = given.second.cast<T>();
          } catch (const py::cast_error&) {
            throw py::type_error(fmt::format("{} must be {}, not {}", lowered(word),
                                             wanted_for<T>(), std::string(py::repr(given.second))));
          }
          if constexpr (std::is_same_v<T, int>) {
            if (value < 1 || value > option->most)
              throw InputError(fmt::format("{} is {}", word, value),
                               fmt::format("give 1 to {}", option->most));
          }
        },
        option->member);
  }
  return request;
}

std::vector<Axis> axes_of(const PlainAxes& plain, const std::string& folder) {
  std::vector<Axis> axes;
  for (const auto& [key, values] : plain) {
    if (key.empty()) {
      axes = parse_points(values);
      continue;
    }
    Axis& axis = axes.emplace_back(Axis{key, {}});
    for (const std::string& value : values) {
      const auto source = std::make_shared<const Source>(
          Source{"--vary", fmt::format("{}={}", key, value), folder});
      const auto width = static_cast<int>(key.size());
      axis.values.push_back({parse_value(value),
                             {source, 1, width + 2, static_cast<int>(value.size())},
                             {source, 1, 1, width}});
    }
  }
  return axes;
}

// An exception from a signal handler is returned beside the rows that were done by then.
std::pair<std::vector<PlainRow>, py::object> rows_of(const Document& document,
                                                     const PlainAxes& axes,
                                                     const std::string& folder, std::size_t first,
                                                     std::size_t count, int jobs) {
  std::optional<py::error_already_set> raised;
  const Work watched = interruptible(jobs);
  const auto progress = [&](std::string_view doing, double share) {
    try {
      watched.progress(doing, share);
    } catch (const py::error_already_set& error) {
      raised.emplace(error);
      throw Interrupted();
    }
  };
  std::vector<PlainRow> rows;
  {
    const py::gil_scoped_release released;
    for (SweepRow& row :
         sweep_rows(document, axes_of(axes, folder), {{jobs, progress}, true, first, count})) {
      rows.emplace_back(row.point, row.works, std::move(row.shown), std::move(row.csv),
                        std::move(row.json), std::move(row.warnings));
    }
  }
  return {std::move(rows), raised ? raised->value() : py::none()};
}

PlainAnswer ask_sweep(const Document& document, const PlainAxes& axes,
                      const std::vector<PlainRow>& plain) {
  std::vector<SweepRow> rows;
  rows.reserve(plain.size());
  for (const auto& [point, works, shown, csv, json, warnings] : plain)
    rows.push_back({point, works, shown, csv, json, warnings});
  return plain_answer(answer_sweep(document, axes_of(axes, ""), rows));
}

void define_document(py::module_& module) {
  py::class_<Document>(module, "Document")
      .def_static("load", [](const std::string& path) { return anchored(load_document(path)); })
      .def_static("parse",
                  [](std::string toml) { return anchored(text_document(std::move(toml))); })
      .def_static("from_plain", document_of)
      .def("plain", plain_of)
      .def("changed", changed)
      .def("merged",
           [](Document base, const Document& over) {
             overlay(base, over);
             return base;
           })
      .def("check_keys", check_each_key)
      .def("toml", document_toml)
      .def("has_table", &Document::has_table)
      .def("values", [](const Document& document) {
        py::dict values;
        for (const auto& [key, entry] : document.entries)
          values[py::str(key)] = object_of(entry.value);
        return values;
      });
  module.def("setting_keys", [] {
    Strings keys;
    for (const ArraySettings& array : array_settings()) keys.push_back(array.name);
    for (const auto& setting : scenario_settings()) keys.push_back(setting.key);
    for (const auto& setting : queue_settings()) keys.push_back(setting.key);
    keys.insert(keys.end(), {"pool", "demand"});
    return keys;
  });
  module.def("import_file", [](const std::vector<std::string>& paths) {
    const Imported imported = import_files(paths);
    return std::pair(imported.toml(), imported.warnings);
  });
}

void define_questions(py::module_& module) {
  // Each gives its answer, the bytes of each file that the command would write, and its obstacles.
  for (const Command& command : commands()) {
    module.def(command.name.c_str(), [&command](std::vector<Document> scenarios,
                                                std::vector<Document> jobs, const py::dict& options,
                                                int threads) {
      Request request = request_of(command, std::move(scenarios), std::move(jobs), options);
      Response response;
      {
        const py::gil_scoped_release released;
        request.work = interruptible(threads);
        response = command.ask(request);
      }
      std::vector<std::pair<std::string, py::bytes>> files;
      files.reserve(response.files.size());
      for (const auto& [path, bytes] : response.files) files.emplace_back(path, bytes);
      return std::tuple(plain_answer(std::move(response.answer)), files, response.obstacles);
    });
  }
  module.def(
      "sweep_points",
      [](const Document& document, const PlainAxes& axes, const std::string& folder) {
        return sweep_points(document, axes_of(axes, folder));
      },
      Released());
  module.def("sweep_rows", rows_of);
  module.def("sweep_answer", ask_sweep, Released());
  module.attr("USUAL_TOP") = kUsualTop;
}

void define_pages(py::module_& module) {
  module.def("reproduction", [](const std::string& question, std::vector<Document> scenarios,
                                std::vector<Document> jobs, const py::dict& options) {
    const Command& command = *find_command(question);
    const Reproduction made = reproduction_for(
        command, request_of(command, std::move(scenarios), std::move(jobs), options));
    return PlainReproduction{made.files, made.command};
  });
  module.def(
      "html",
      [](const std::string& question, const std::string& json, const Strings& warnings,
         const PlainReproduction& reproduction, const std::optional<Strings>& sections,
         const std::string& reader) {
        const PageRequest request{question,
                                  json,
                                  warnings,
                                  {reproduction.first, reproduction.second},
                                  page_reader(question, reader)};
        return sections ? html_fragment(request, *sections) : html_page(request);
      },
      Released());
  module.def(
      "html_section_ids",
      [](const std::string& question, const std::string& json) {
        return html_section_ids({.question = question, .json = json});
      },
      Released());
}

void define_files(py::module_& module) {
  py::class_<InputLog>(module, "InputLog").def(py::init()).def("files", &InputLog::files);
  module.def("check_writable",
             [](const std::string& path, const Strings& inputs) { check_writable(path, inputs); });
  module.def("write_file",
             [](const std::string& path, const std::string& text, const Strings& inputs) {
               check_writable(path, inputs);
               write_file(path, text);
             });
}

template <class Error>
void define_error(py::module_& module, const char* name, PyObject* base, const char* help) {
  auto& type = py::register_exception<Error>(module, name, base);
  type.attr("__module__") = "rackcast";
  type.attr("__doc__") = help;
}

void define_module(py::module_& module) {
  module.attr("VERSION") = RACKCAST_VERSION;
  define_error<InputError>(module, "ScenarioError", PyExc_ValueError,
                           "Bad input. The message says where, what, and how to fix it.");
  define_error<Infeasible>(module, "Infeasible", PyExc_RuntimeError,
                           "The input is valid, but cannot work, and there is no result to show.");
  define_document(module);
  define_questions(module);
  define_pages(module);
  define_files(module);
}

}  // namespace
}  // namespace rackcast::python

PYBIND11_MODULE(_core, module) { rackcast::python::define_module(module); }
