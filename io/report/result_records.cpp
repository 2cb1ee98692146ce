// Results as records.
#include <fmt/format.h>

#include "io/report/figures.h"
#include "io/report/records.h"
#include "io/scenario/codecs.h"
#include "studies/merit.h"

namespace rackcast {
namespace {

using figure::of;
using fmt::format;

std::string recompute_text(const Parallel& parallel) {
  return codec::Recomputation::write(parallel.recompute).value_or(Value{}).text();
}

std::string joined(const std::vector<std::string>& texts) {
  return format("{}", fmt::join(texts, "; "));
}

void add_numbers(Record& record, std::initializer_list<std::pair<const char*, double>> numbers) {
  for (const auto& [heading, number] : numbers) record.emplace_back(heading, csv_number(number));
}

}  // namespace

std::string sizes_text(const Job& job) {
  const Parallel& p = job.parallel;
  std::vector<std::string> sizes;
  for (const auto& [name, size] : {std::pair{"TP", p.tp},
                                   {"CP", p.cp},
                                   {"PP", p.pp},
                                   {"DP", job.serves() || !job.phases.empty() ? 1 : job.dp()}}) {
    if (size > 1) sizes.push_back(format("{} {}", name, figure::whole(size)));
  }
  std::string text = format("{}", fmt::join(sizes, " x "));
  if (p.ep > 1) text += format("{}EP {}", text.empty() ? "" : ", ", p.ep);
  if (!job.serves()) return text;
  return figure::counted(job.training.copies, "replica") + (text.empty() ? "" : " of " + text);
}

std::string layout_text(const Job& job) {
  const Parallel& p = job.parallel;
  if (job.serves()) return sizes_text(job);
  if (!job.phases.empty()) return "each phase on all the GPUs";
  std::vector<std::string> parts{job.training.gpus > 1 ? sizes_text(job) : "one GPU"};
  if (p.vpp > 1) parts.push_back(format("VPP {}", p.vpp));
  if (p.micro_batch > 1) parts.push_back(format("microbatch {}", p.micro_batch));
  if (p.zero != 1) parts.push_back(format("ZeRO {}", p.zero));
  if (p.recompute.kind != RecomputeKind::kNone) parts.push_back("recompute " + recompute_text(p));
  if (p.schedule != Schedule::kOneFOneB) parts.emplace_back(name_of(p.schedule));
  return format("{}", fmt::join(parts, ", "));
}

Record shown_record(const Result& result) {
  const Scenario& scenario = result.scenario;
  if (!result.obstacles.empty() || !result.step)
    return {{std::string(kReasonHeading), joined(result.obstacles)}};
  const Site& site = result.site;
  const bool tokens = scenario.job.counts_tokens();
  const Merit merit = merit_of(result).value_or(Merit{});
  Record record{
      {"Step", of(result.step->time)},
      {tokens ? "Tokens/s" : "Samples/s",
       figure::count(tokens ? result.throughput.tokens_per_s : result.throughput.samples_per_s)},
      {"MFU", figure::percent(result.throughput.mfu)}};
  if (result.service) {
    record = {{"First token", of(result.service->served.ttft.median)},
              {"Between tokens", of(result.service->served.tpot.median)},
              {"Tokens/s", figure::count(merit.per_second)},
              {"A million", figure::money(scenario.costs, merit.cost_per_million())}};
  }
  append(record, {{"Memory", of(result.memory.peak())}, {"Rack peak", of(site.power.rack_peak)}});
  if (const auto weekly = jobs_per_week(result); weekly && scenario.job.training.copies > 1)
    record.emplace_back("Jobs a week", figure::plain(*weekly));
  if (site.run && ends(result)) {
    append(record, {{"Run", of(site.run->outcome.median)},
                    {"Run cost", figure::money(scenario.costs, site.bill.chosen.per_run)}});
  }
  if (any(scenario.chosen)) record.emplace_back("Layout", layout_text(scenario.job));
  return record;
}

Record refused_record(const std::string& reason) {
  return {{"works", "false"}, {"reason", reason}};
}

Record csv_record(const Result& result) {
  const Scenario& scenario = result.scenario;
  const Job& job = scenario.job;
  const Parallel& p = job.parallel;
  const int scope =
      job.serves() ? job.training.copies : 1;  // a service's row is of all its replicas
  Record record{{"name", scenario.name},
                {"works", result.obstacles.empty() ? "true" : "false"},
                {"node", scenario.cluster.node.name},
                {"gpu", scenario.cluster.gpu.name}};
  add_numbers(record, {{"nodes", scenario.cluster.nodes},
                       {"gpus", job.training.gpus * scope},
                       {job.serves() ? "replicas" : "copies", job.training.copies},
                       {"tp", p.tp},
                       {"pp", p.pp},
                       {"vpp", p.vpp},
                       {"cp", p.cp},
                       {"ep", p.ep},
                       {"dp", job.dp()},
                       {"micro_batch", p.micro_batch},
                       {"zero", p.zero}});
  append(record, {{"recompute", recompute_text(p)},
                  {"schedule", std::string(name_of(p.schedule))},
                  {"fits", result.memory.fits() ? "true" : "false"}});
  record.emplace_back("peak_bytes", format("{:.0f}", result.memory.peak().value));
  const Site& site = result.site;
  if (result.step) {
    const double time = result.step->time.value;
    add_numbers(record,
                {{"time_s", time},
                 {"time_low_s", time * scenario.band.low},
                 {"time_high_s", time * scenario.band.high},
                 {"tokens_per_s", job.counts_tokens() ? result.throughput.tokens_per_s * scope : 0},
                 {"samples_per_s", result.throughput.samples_per_s * scope},
                 {"mfu", result.throughput.mfu},
                 {"racks", site.inventory.racks()},
                 {"rack_mean_w", site.power.rack_mean.value},
                 {"rack_peak_w", site.power.rack_peak.value},
                 {"facility_mean_w", site.power.facility_mean.value},
                 {"capex", site.bill.capex},
                 {"per_gpu_hour", site.bill.chosen.per_gpu_hour}});
    record.emplace_back("currency", scenario.costs.currency);
  }
  if (site.run && ends(result)) {
    add_numbers(record, {{"days", site.run->outcome.median / kDay},
                         {"days_p90", site.run->outcome.p90 / kDay},
                         {"goodput", site.run->goodput},
                         {"energy_kwh", site.run->energy.value / 3.6e6},
                         {"per_run", site.bill.chosen.per_run},
                         {"jobs_per_week", jobs_per_week(result).value_or(0)}});
  }
  if (const std::optional<Merit> merit = merit_of(result)) {
    if (const auto& service = result.service) {
      add_numbers(record,
                  {{"ttft_s", service->served.ttft.median.value},
                   {"ttft_p99_s", service->served.ttft.p99.value},
                   {"tpot_s", service->served.tpot.median.value},
                   {"tpot_p99_s", service->served.tpot.p99.value},
                   {"max_batch", service->max_batch},
                   {"max_requests_per_s", service->most_requests_per_s * job.training.copies},
                   {"cost_per_million_tokens", merit->cost_per_million()}});
    }
    append(record, {{format("{}s_per_dollar", merit->unit), csv_number(merit->per_dollar())},
                    {format("{}s_per_joule", merit->unit), csv_number(merit->per_joule())}});
  }
  append(record, {{"reason", joined(result.obstacles)}, {"warnings", joined(result.warnings)}});
  return record;
}

std::string validation_csv(const Validation& validation) {
  std::vector<Record> records;
  for (std::size_t i = 0; i < validation.runs.size(); ++i) {
    const MeasuredRun& run = validation.runs[i];
    const Prediction& p = validation.predictions[i];
    Record& record = records.emplace_back(Record{{"id", run.id}, {"family", run.family}});
    for (const Latency figure : all_of_enum<Latency>()) {
      if (run.serving && p.refusal.empty())
        record.emplace_back(format("predicted_{}", name_of(figure)), csv_number(p.served[figure]));
      if (const std::optional<double> measured = run.served[figure])
        record.emplace_back(format("measured_{}", name_of(figure)), csv_number(*measured));
    }
    if (p.refusal.empty() && !run.serving) {
      add_numbers(
          record,
          {{"predicted_s", p.time.value}, {"low_s", p.low.value}, {"high_s", p.high.value}});
      append(record, {{"predicted_memory_bytes", format("{:.0f}", p.memory.value)},
                      {"fits", p.fits ? "true" : "false"}});
    }
    if (run.step_time) add_numbers(record, {{"measured_s", run.step_time->value}});
    record.emplace_back("refusal", p.refusal);
  }
  return csv_of(records);
}

}  // namespace rackcast
