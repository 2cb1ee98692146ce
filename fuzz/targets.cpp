// libFuzzer targets for the parsers. RACKCAST_FUZZ_TARGET names the one to run. Bad input must
// raise InputError or BadValue, and what is accepted must hold what each target states.
#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "import/chakra.h"
#include "import/engine_command.h"
#include "import/importers.h"
#include "import/job_trace.h"
#include "import/nccl_tests.h"
#include "import/recordings.h"
#include "import/request_trace.h"
#include "import/serving_benchmark.h"
#include "text/codecs.h"
#include "text/csv.h"
#include "text/files.h"
#include "workloads/codecs.h"

namespace rackcast {
namespace {

using importers::File;

void must_hold(bool holds) {
  if (!holds) std::abort();
}

File file_of(std::string text) {
  return std::make_shared<const Source>(Source{"input", std::move(text), {}});
}

// What an import prints is TOML, with the same keys.
void check(const Imported& imported) {
  const std::string toml = imported.toml();
  try {
    must_hold(parse_toml(file_of(toml)).entries.size() == imported.keys.size());
  } catch (const InputError&) {
    // A quoted name may pass the limits of a TOML file.
    must_hold(std::count(toml.begin(), toml.end(), '.') > 1000 || toml.size() > kLargestToml);
  }
}

template <Imported (*Read)(const File&)>
void importer(const File& file) {
  kind_of(*file);
  check(Read(file));
}

void json(const File& file) {
  importers::is_result(file->text) ? static_cast<void>(importers::result(file).toml())
                                   : check(importers::huggingface(file));
}

void configs(const File& file) { check(import_source(file)); }

void recordings(const File& file) {
  importers::Recordings all;
  all.add_text(*file);
  for (const auto& log : all.logs) {
    for (const double step : log.held.step_s) must_hold(step > 0 && std::isfinite(step));
  }
  for (const auto& rank : all.ranks) {
    const importers::GpuTime time = rank.held.time.value_or(importers::GpuTime{});
    must_hold(std::isfinite(time.span) && time.compute <= time.span * 1.001 + 1e-3);
  }
  for (const auto& power : all.power) {
    for (const double watts : power.held.total_w) must_hold(watts >= 0 && std::isfinite(watts));
  }
}

// What is written reads back.
void execution_trace(const File& file) {
  bool cut_short = false;
  try {
    const chakra::RankTrace trace = chakra::decode(file->text, cut_short);
    must_hold(chakra::decode(chakra::encode(trace, 0), cut_short).size() == trace.size());
  } catch (const BadValue& bad) {
    must_hold(!bad.complaint.empty() && !bad.remedy.empty());
  }
}

void topologies(const File& file) {
  importers::is_slurm_topology(file->text) ? check(importers::slurm_topology(file))
                                           : check(importers::nvidia_topology(file));
}

void nccl_tests(const File& file) {
  for (const NcclTest& test : read_nccl_tests(file, 16).tests) {
    must_hold(!test.rows.empty() && test.gpus != 1 && test.gpus_per_host <= test.gpus);
    for (const NcclTest::Row& row : test.rows)
      must_hold(row.size > Bytes{} && row.time > Seconds{} && std::isfinite(row.bus.value));
  }
  check(importers::nccl_tests(file));
}

void engines(const File& file) {
  if (!importers::is_serving_benchmark(file->text)) return check(importers::engine_command(file));
  std::vector<std::string> doubts;
  const CsvTable table(importers::benchmark_table(file, doubts), {"prompt_len", "output_len"});
  for (const CsvTable::Row& row : table.rows()) table.check_width(row);
  check(importers::serving_benchmark(file));
}

template <class Codec>
void read_as(const Codec& codec, const Value& value) {
  try {
    // What is written reads back.
    if (const auto written = codec.write(codec.read(value))) codec.read(*written);
  } catch (const BadValue& bad) {
    must_hold(!bad.complaint.empty() && !bad.remedy.empty());
  }
}

void read_as_each_type(const Value& value) {
  for (const Measure* measure : {&kTime, &kSize, &kBitRate, &kFlopRate, &kWattage, &kMass})
    read_as(codec::Amount<Watts>{measure, 1e-9, 1e19}, value);
  read_as(codec::Whole{0, 1 << 24, true}, value);
  read_as(codec::Number{0, 1}, value);
  read_as(codec::Count{}, value);
  read_as(codec::Oversubscription{}, value);
  read_as(codec::LinkTable{}, value);
  read_as(codec::Recomputation{}, value);
  read_as(codec::Temperature{}, value);
  read_as(codec::Month{}, value);
}

// Tables of runs, and the values of a scenario's keys.
void tables(const File& file) {
  if (file->text.find('\n') == std::string::npos) return read_as_each_type(parse_value(file->text));
  if (file->text.starts_with('[')) {
    Document document = parse_toml(file);
    take_format(document);
    if (!document.entries.empty()) read_as_each_type(document.entries.begin()->second.value);
    return;
  }
  const std::vector<std::string> columns{"gpus", "nic_gbps", "step_time_s", "peak_memory_gib"};
  const CsvTable table(file, columns);
  for (const CsvTable::Row& row : table.rows()) {
    for (const std::string& column : columns) {
      table.value(row, column);
      table.key_value(row, column);
      must_hold(std::isfinite(table.number(row, column).value_or(0)));
    }
    table.check_width(row);
  }
}

using Target = void (*)(const File&);

Target chosen_target() {
  const char* name = std::getenv("RACKCAST_FUZZ_TARGET");
  const std::map<std::string, Target> targets{{"chakra", execution_trace},
                                              {"configs", configs},
                                              {"engines", engines},
                                              {"jobs", importer<importers::job_trace>},
                                              {"json", json},
                                              {"megatron", importer<importers::megatron>},
                                              {"nccl-tests", nccl_tests},
                                              {"recordings", recordings},
                                              {"requests", importer<importers::request_trace>},
                                              {"tables", tables},
                                              {"topologies", topologies}};
  return targets.at(name != nullptr ? name : "");
}

}  // namespace
}  // namespace rackcast

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const rackcast::Target target = rackcast::chosen_target();
  try {
    const bool binary = target == rackcast::execution_trace;
    target(rackcast::file_of(binary ? std::string(data, size) : rackcast::decoded({data, size})));
  } catch (const rackcast::InputError& error) {
    rackcast::must_hold(!error.diagnostics().empty() && !error.diagnostics()[0].remedy.empty());
  }
  return 0;
}
