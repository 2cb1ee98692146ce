#include "io/report/json.h"

#include "io/report/json_parts.h"
#include "io/scenario/codecs.h"
#include "io/scenario/settings.h"
#include "models/serving/replica.h"
#include "studies/merit.h"

namespace rackcast {

std::string dump(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

Json versioned(const Json& body) {
  Json json{{"format", kFormat}, {"version", RACKCAST_VERSION}};
  json.update(body);
  return json;
}

Json json_of(const Value& value) {
  if (const auto* list = value.as<List>()) {
    Json items = Json::array();
    for (const Value& item : *list) items.push_back(json_of(item));
    return items;
  }
  if (const auto* flag = value.as<bool>()) return *flag;
  if (const auto* whole = value.as<std::int64_t>()) return *whole;
  if (const auto* number = value.as<double>()) return *number;
  return value.text();
}

namespace {

// Dotted keys as nested objects, and numbered tables as arrays.
Json nested_json(const std::vector<std::pair<std::string, Value>>& values) {
  Json json = Json::object();
  for (const auto& [key, value] : values) {
    std::string pointer = "/" + key;
    std::replace(pointer.begin(), pointer.end(), '.', '/');
    json[Json::json_pointer(pointer)] = json_of(value);
  }
  return json;
}

Json layout_json(const Job& job) {
  const Parallel& p = job.parallel;
  return {{"tp", p.tp},
          {"pp", p.pp},
          {"vpp", p.vpp},
          {"cp", p.cp},
          {"ep", p.ep},
          {"dp", job.serves() ? job.training.copies : job.dp()},
          {"micro_batch", p.micro_batch},
          {"microbatches", job.microbatches()},
          {"zero", p.zero},
          {"recompute", json_of(codec::Recomputation::write(p.recompute).value_or(Value{}))},
          {"schedule", name_of(p.schedule)},
          {"layers_per_chunk", layers_per_chunk(job)}};
}

Json memory_json(const Result& result) {
  const Memory& m = result.memory;
  Json parts{{"weights", bytes(m.weights)},
             {"gradients", bytes(m.gradients)},
             {"optimizer", bytes(m.optimizer)},
             {"activations", bytes(m.activations)},
             {"other", bytes(m.other())}};
  if (result.service) parts["kv_cache"] = bytes(m.kv_cache);
  double peak = 0;
  for (const Json& part : parts) peak += part.get<double>();
  Json json{{"fits", m.fits()},
            {"peak_bytes", bytes(Bytes{peak})},
            {"capacity_bytes", bytes(m.capacity)},
            {"breakdown_bytes", parts},
            {"stage", m.stage}};
  if (m.on_host > Bytes{}) json["host_bytes"] = bytes(m.on_host);
  if (!m.fits()) json["excess_bytes"] = bytes(Bytes{peak} - m.capacity);
  if (result.nearest) {
    json["nearest_fit"] = {{"set", nested_json(changes(result.scenario, *result.nearest))},
                           {"gpus", result.nearest->job.training.gpus},
                           {"layout", layout_json(result.nearest->job)},
                           {"time_s", result.nearest->step_time.value},
                           {"peak_bytes", bytes(result.nearest->memory)}};
  }
  return json;
}

void add_step(const Result& result, const Step& step, Json& json) {
  Json breakdown;
  for (const Activity a : all_of_enum<Activity>()) breakdown[name_of(a)] = step.breakdown[a].value;
  json["step"] = {
      {"time_s", step.time.value},
      {"time_low_s", step.time.value * result.scenario.band.low},
      {"time_high_s", step.time.value * result.scenario.band.high},
      {"tokens_per_s", result.scenario.job.counts_tokens() ? result.throughput.tokens_per_s : 0},
      {"samples_per_s", result.throughput.samples_per_s},
      {"mfu", result.throughput.mfu},
      {"breakdown_s", breakdown},
      {"microbatches_played", step.microbatches_played},
      {"held_back_by", nullptr}};
  if (const auto& holdback = step.holdback) {
    json["step"]["held_back_by"] = {{"name", holdback->name},
                                    {"rank", holdback->rank ? Json(*holdback->rank) : Json()},
                                    {"time_s", holdback->time.value}};
  }
  for (const auto& [resource, speedup] : result.bottlenecks) {
    json["bottlenecks"].push_back({{"resource", name_of(resource)}, {"speedup", speedup}});
  }
  for (const LinkUse& link : step.busiest_links) {
    json["fabric"]["busiest_links"].push_back(
        {{"tier", name_of(link.tier)}, {"name", link.name}, {"utilization", link.utilization}});
  }
  json.update(site_json(result.scenario, result.site));
}

Json inference_json(const Result& result, const Service& service) {
  const Job& job = result.scenario.job;
  const Served& served = service.served;
  const int replicas = job.training.copies;
  const Band band = result.scenario.band;
  const double tokens = service.tokens_per_s(job) * replicas;
  const Bytes sequence = kv_bytes(job, 1.0 * job.inference.prompt_len + job.inference.output_len);
  const std::optional<Merit> merit = merit_of(result);
  const std::optional<double> wanted = job.inference.requests_per_s;
  const double most = result.memory.fits() ? service.most_requests_per_s : 0;
  return {{"ttft_s", served.ttft.median.value},
          {"ttft_p99_s", served.ttft.p99.value},
          {"tpot_s", served.tpot.median.value},
          {"tpot_p99_s", served.tpot.p99.value},
          {"mean_latency_s", served.mean_latency.value},
          {"tokens_per_s", tokens},
          {"tpot_low_s", served.tpot.median.value * band.low},
          {"tpot_high_s", served.tpot.median.value * band.high},
          {"requests_per_s", service.requests_per_s * replicas},
          {"max_requests_per_s", most * replicas},
          {"batch", service.batch},
          {"max_batch", service.max_batch},
          {"kv_cache_bytes", bytes(sequence * service.batch)},
          {"kv_sequence_bytes", bytes(sequence)},
          {"replicas", replicas},
          {"replicas_needed",
           wanted && most > 0 ? Json(std::llround(std::ceil(*wanted / most - 1e-9))) : Json()},
          {"gpus", busy_gpus(result.scenario)},
          {"cost_per_million_tokens", merit ? Json(merit->cost_per_million()) : Json()}};
}

Json errors_json(const Errors& errors) {
  if (errors.count == 0) return nullptr;
  return {{"runs", errors.count},
          {"median", errors.median},
          {"p90", errors.p90},
          {"bias", errors.bias}};
}

Json summary_json(const Validation& validation) {
  const auto share = [](Share s) { return s.count > 0 ? Json(s.value()) : Json(); };
  Json families = Json::object();
  for (const auto& [family, errors] : validation.time_errors_by(&MeasuredRun::family)) {
    families[family] = errors_json(errors);
  }
  Json json{{"runs", validation.runs.size()},
            {"refused", validation.refused()},
            {"time_error", errors_json(validation.time_errors())},
            {"within_band", share(validation.within_band())},
            {"memory_error", errors_json(validation.memory_errors())},
            {"fits_right", share(validation.fit_verdicts())},
            {"choice_regret", errors_json(validation.choice_regrets())},
            {"time_error_by_family", families}};
  for (const auto& [key, errors] :
       {std::pair{"images_per_s_error", validation.image_errors()},
        {"ttft_error", validation.serving_errors(Latency::kTtft)},
        {"tpot_error", validation.serving_errors(Latency::kTpot)},
        {"tokens_per_s_error", validation.serving_errors(Latency::kTokens)}}) {
    if (errors.count > 0) json[key] = errors_json(errors);
  }
  return json;
}

}  // namespace

std::string json_string(std::string_view text) { return dump(text, -1); }

Json run_object(const Result& result) {
  const Job& job = result.scenario.job;
  const FabricSummary& fabric = result.fabric;
  Json json{
      {"engine", name_of(result.engine)},
      {"scenario", nested_json(resolved_settings(result.scenario))},
      {"warnings", result.warnings},
      {"obstacles", result.obstacles},
      {"model",
       {{"parameters", job.phases.empty() ? std::llround(parameters(job.model)) : 0},
        {"active_parameters", job.phases.empty() ? std::llround(active_parameters(job.model)) : 0},
        {"trained_parameters", std::llround(trained_parameters(job))},
        {"flops_per_step", result.flops_per_step.value}}},
      {"layout", layout_json(job)},
      {"step", nullptr},
      {"memory", memory_json(result)},
      {"bottlenecks", Json::array()},
      {"power", nullptr},
      {"racks", nullptr},
      {"checkpoint", nullptr},
      {"training", nullptr},
      {"cost", nullptr},
      {"fabric",
       {{"tiers", fabric.tiers},
        {"leaf_switches", fabric.leaf_switches},
        {"spine_switches", fabric.spine_switches},
        {"core_switches", fabric.core_switches},
        {"cables", fabric.cables},
        {"bisection_bytes_per_s", fabric.bisection.value},
        {"busiest_links", Json::array()}}}};
  if (result.step) add_step(result, *result.step, json);
  json["inference"] = result.service ? inference_json(result, *result.service) : Json();
  if (json["training"].is_object()) {
    const std::optional<double> weekly = jobs_per_week(result);
    json["training"].update(
        {{"copies", job.training.copies}, {"jobs_per_week", weekly ? Json(*weekly) : Json()}});
  }
  if (result.service) json["checkpoint"] = nullptr;
  json["efficiency"] = nullptr;
  if (const std::optional<Merit> merit = merit_of(result)) {
    const std::string unit(merit->unit);
    json["efficiency"] = {{unit + "s_per_dollar", merit->per_dollar()},
                          {unit + "s_per_joule", merit->per_joule()}};
  }
  json["findings"] = Json::array();
  for (const auto& [kind, what, cost, remedy] : result.findings) {
    json["findings"].push_back(
        {{"kind", kind}, {"what", what}, {"cost", cost}, {"remedy", remedy}});
  }
  return json;
}

std::string run_json(const Result& result) { return document(run_object(result)); }

std::string collective_json(const std::vector<CollectiveTime>& times) {
  Json results = Json::array();
  for (const CollectiveTime& t : times) {
    results.push_back(
        {{"bytes", bytes(t.size)}, {"time_s", t.time.value}, {"bus_bytes_per_s", t.bus.value}});
  }
  return document({{"results", results}});
}

std::string validation_json(const Validation& validation) {
  Json runs = Json::array();
  for (std::size_t i = 0; i < validation.runs.size(); ++i) {
    const MeasuredRun& run = validation.runs[i];
    const Prediction& p = validation.predictions[i];
    const auto predicted = [&](const Json& value) { return p.refusal.empty() ? value : Json(); };
    runs.push_back({{"id", run.id},
                    {"family", run.family},
                    {"predicted_s", predicted(p.time.value)},
                    {"low_s", predicted(p.low.value)},
                    {"high_s", predicted(p.high.value)},
                    {"measured_s", run.step_time ? Json(run.step_time->value) : Json()},
                    {"predicted_memory_bytes", predicted(bytes(p.memory))},
                    {"fits", predicted(p.fits)},
                    {"refusal", p.refusal.empty() ? Json() : Json(p.refusal)}});
    if (!run.serving) continue;
    Json& row = runs.back();
    for (const char* key : {"predicted_s", "low_s", "high_s", "measured_s"}) row.erase(key);
    for (const Latency figure : all_of_enum<Latency>()) {
      const std::optional<double> measured = run.served[figure];
      row[std::string("predicted_").append(name_of(figure))] = predicted(p.served[figure]);
      row[std::string("measured_").append(name_of(figure))] = measured ? Json(*measured) : Json();
    }
  }
  return document({{"runs", runs}, {"summary", summary_json(validation)}});
}

std::string calibration_json(const UserCalibration& calibration) {
  Json moved = Json::array();
  for (const Move& move : calibration.moves) {
    moved.push_back({{"constant", move.key},
                     {"before", move.before},
                     {"after", move.after},
                     {"unit", move.constant->unit}});
  }
  return document({{"before", summary_json(calibration.before)},
                   {"after", summary_json(calibration.after)},
                   {"moved", moved}});
}

std::string catalog_json() {
  Json entries = Json::array();
  for (const CatalogKind kind : all_of_enum<CatalogKind>()) {
    for (const std::string& id : catalog_ids(kind)) {
      entries.push_back(
          {{"id", id}, {"kind", name_of(kind)}, {"name", find_in_catalog(kind, id)->name()}});
    }
  }
  return document({{"entries", entries}});
}

std::string catalog_entry_json(const CatalogEntry& entry) {
  Json figures = Json::object();
  Json sources = Json::object();
  for (const auto& [key, held] : entry.figures.entries) {
    figures[key] = json_of(held.value);
    if (const std::string source = entry.provenance(key); !source.empty()) sources[key] = source;
  }
  return document({{"id", entry.id},
                   {"kind", name_of(entry.kind)},
                   {"name", entry.name()},
                   {"figures", figures},
                   {"sources", sources}});
}

}  // namespace rackcast
