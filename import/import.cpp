#include "import/import.h"

#include <fmt/format.h>

#include <algorithm>
#include <initializer_list>

#include "import/engine_command.h"
#include "import/importers.h"
#include "import/job_trace.h"
#include "import/merge.h"
#include "import/request_trace.h"
#include "import/serving_benchmark.h"
#include "import/trainer_config.h"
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
    Importer{"DeepSpeed's config", importers::is_deepspeed, importers::deepspeed},
    Importer{"a Hugging Face config.json", importers::is_json, importers::huggingface},
    Importer{"Megatron-LM's arguments", importers::is_megatron, importers::megatron},
    Importer{"torchtitan's config", importers::is_torchtitan, importers::torchtitan},
    Importer{"LLaMA-Factory's config", importers::is_llama_factory, importers::llama_factory},
    Importer{"Axolotl's config", importers::is_axolotl, importers::axolotl},
    Importer{"accelerate's config", importers::is_accelerate, importers::accelerate},
    Importer{"a serving engine's command", importers::is_engine_command, importers::engine_command},
    Importer{"the output of nccl-tests", importers::is_nccl_tests, importers::nccl_tests},
    Importer{"the output of nvidia-smi topo -m", importers::is_nvidia_topology,
             importers::nvidia_topology},
    Importer{"the output of rocm-smi --showtopo", importers::is_rocm_topology,
             importers::rocm_topology},
    Importer{"Slurm's topology.yaml", importers::is_slurm_yaml, importers::slurm_yaml},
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

Imported read_one(const std::shared_ptr<const Source>& source) {
  const Importer* importer = importer_for(*source);
  if (importer == nullptr) {
    throw InputError(trimmed(source->text).empty()
                         ? "this file is empty"
                         : "this file is of no kind that Rackcast imports",
                     "give a Hugging Face config.json; a config of torchtitan, DeepSpeed, "
                     "accelerate, LLaMA-Factory or Axolotl; a Megatron-LM command or log; a vLLM "
                     "or SGLang command or benchmark result; a trace of requests or of jobs; the "
                     "output of nvidia-smi topo -m, rocm-smi --showtopo or nccl-tests; Slurm's "
                     "topology.conf or topology.yaml; or what `rackcast run --json` printed",
                     {source});
  }
  Imported imported = importer->read(source);
  imported.kind = importer->kind;
  return imported;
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
  return importers::merged({read_one(source)});
}

Imported import_files(const std::vector<std::string>& paths) {
  std::vector<Imported> each;
  each.reserve(paths.size());
  for (const std::string& path : paths) each.push_back(read_one(read_source(path)));
  return importers::merged(each);
}

std::string_view kind_of(const Source& source) {
  const Importer* importer = importer_for(source);
  return importer != nullptr ? importer->kind : "";
}

}  // namespace rackcast
