#include "import/import.h"

#include <fmt/format.h>

#include <algorithm>
#include <initializer_list>

#include "import/engine_command.h"
#include "import/importers.h"
#include "import/job_trace.h"
#include "import/request_trace.h"
#include "import/serving_benchmark.h"
#include "text/files.h"

namespace rackcast {
namespace {

struct Importer {
  std::string_view kind;
  bool (*recognises)(std::string_view text);
  Imported (*read)(const importers::File& file);
};

// A job's log may quote other kinds of file, so the importers with the strictest tests come first.
constexpr std::array kImporters{
    Importer{"a result of Rackcast", importers::is_result, importers::result},
    Importer{"a serving benchmark's result", importers::is_serving_benchmark,
             importers::serving_benchmark},
    Importer{"a trace of requests", importers::is_request_trace, importers::request_trace},
    Importer{"a trace of jobs", importers::is_job_trace, importers::job_trace},
    Importer{"a Hugging Face config.json", importers::is_json, importers::huggingface},
    Importer{"Megatron-LM's arguments", importers::is_megatron, importers::megatron},
    Importer{"a serving engine's command", importers::is_engine_command, importers::engine_command},
    Importer{"the output of nccl-tests", importers::is_nccl_tests, importers::nccl_tests},
    Importer{"the output of nvidia-smi topo -m", importers::is_nvidia_topology,
             importers::nvidia_topology},
    Importer{"Slurm's topology.conf", importers::is_slurm_topology, importers::slurm_topology}};

const Importer* importer_for(const Source& source) {
  for (const Importer& importer : kImporters) {
    if (importer.recognises(source.text)) return &importer;
  }
  return nullptr;
}

std::string table_of(const std::string& key) {
  const std::size_t dot = key.rfind('.');
  return dot == std::string::npos ? "" : key.substr(0, dot);
}

// The table "fault.0" is one of the array [[fault]].
std::string heading_of(const std::string& table) {
  if (table.empty()) return "\n";
  const std::string array = table_of(table);
  return array.empty() ? fmt::format("\n[{}]\n", table) : fmt::format("\n[[{}]]\n", array);
}

}  // namespace

std::string Imported::toml() const {
  std::string out = fmt::format("# Imported from {}.\n", kind);
  for (const std::string& text : warnings) out += fmt::format("# Check: {}.\n", printable(text));
  for (const std::string& text : notes) out += fmt::format("# Note: {}.\n", printable(text));

  std::vector<std::string> order{""};
  std::map<std::string, std::string> lines;
  for (const auto& [key, value] : keys) {
    const std::string table = table_of(key);
    if (!table.empty() && !lines.contains(table)) order.push_back(table);
    lines[table] += fmt::format("{} = {}\n", key.substr(key.rfind('.') + 1), value.toml());
  }
  for (const std::string& table : order) {
    if (lines.contains(table)) out += heading_of(table) + lines[table];
  }
  return out;
}

Document Imported::document(const std::shared_ptr<const Source>& source) const {
  Document document;
  for (const auto& [key, value] : keys) {
    document.entries[key] = {value, {source}, {source}};
    document.tables[table_of(key)] = {source};
  }
  return document;
}

Imported import_file(const std::filesystem::path& path) { return import_source(read_source(path)); }

Imported import_source(const std::shared_ptr<const Source>& source) {
  const Importer* importer = importer_for(*source);
  if (importer == nullptr) {
    throw InputError(
        trimmed(source->text).empty() ? "this file is empty"
                                      : "this file is of no kind that Rackcast imports",
        "give a Hugging Face config.json, a Megatron-LM command or log, a vLLM or SGLang command "
        "or benchmark result, a trace of requests or of jobs, the output of nvidia-smi "
        "topo -m or of nccl-tests, Slurm's topology.conf, or what `rackcast run --json` printed",
        {source});
  }
  Imported imported = importer->read(source);
  imported.kind = importer->kind;
  return imported;
}

std::string_view kind_of(const Source& source) {
  const Importer* importer = importer_for(source);
  return importer != nullptr ? importer->kind : "";
}

}  // namespace rackcast
