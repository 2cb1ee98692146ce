#include "scenario/calibration_file.h"

#include <fmt/format.h>

#include "scenario/catalog.h"
#include "text/files.h"

namespace rackcast {
namespace {

using Values = std::map<std::string, double, std::less<>>;

std::pair<std::string, std::string> split_last(const std::string& key) {
  const std::size_t dot = key.rfind('.');
  if (dot == std::string::npos) return {"", key};
  return {key.substr(0, dot), key.substr(dot + 1)};
}

const Constant* find_constant(const Calibration& calibration, const std::string& key) {
  const auto [owner, name] = split_last(key);
  for (const Constant& constant : constants()) {
    if (constant.name == name && root_owner(constant.part) == calibration.root_of(owner))
      return &constant;
  }
  return nullptr;
}

Calibration read_shipped() {
  Calibration calibration;
  const Document owners = parse_toml(catalog_source("owners.toml"));
  for (const auto& [key, entry] : owners.entries) {
    const auto [owner, name] = split_last(key);
    if (name == "like") {
      calibration.like[owner] = owner.substr(0, owner.find('.') + 1) + entry.value.text();
    } else {
      calibration.estimates[key] = entry.value.number().value();
    }
  }
  const Document fitted = parse_toml(catalog_source("fitted.toml"));
  const auto number = [&](const std::string& key, double otherwise) {
    return fitted.has(key) ? fitted.find(key)->value.number().value() : otherwise;
  };
  for (const auto& [key, entry] : fitted.entries) {
    if (key.starts_with("runs.")) {
      calibration.runs[key.substr(5)] = static_cast<int>(number(key, 0));
    } else if (key.starts_with("left_out.")) {
      calibration.left_out[key.substr(9)] = number(key, 0);
    } else if (!key.starts_with("band.") && !key.starts_with("range.")) {
      calibration.fitted[key] = number(key, 0);
    }
  }
  calibration.shared_error = {number("band.correlation.same_architecture", 0),
                              number("band.correlation.other_architecture", 0)};
  calibration.band_rule = {{number("band.rule.low", 1), number("band.rule.high", 1)},
                           number("band.rule.growth", 0),
                           number("band.rule.experts", 1),
                           number("band.rule.production", 1)};
  const auto band = [&](std::string_view name) {
    return Band{number(fmt::format("band.{}.low", name), 1),
                number(fmt::format("band.{}.high", name), 1)};
  };
  calibration.memory_band = band("memory");
  calibration.power_bands = {band("gpu_power"), band("wall_power")};
  calibration.precedents = std::make_shared<const std::vector<Precedent>>(
      read_precedents(catalog_source("precedents.csv")->text));
  calibration.most_gpus = static_cast<int>(number("range.gpus", 0));
  calibration.longest_sequence = static_cast<int>(number("range.seq_len", 0));
  for (const BandKind kind : all_of_enum<BandKind>()) calibration.bands[kind] = band(name_of(kind));
  return calibration;
}

std::string tables_of(const Values& values) {
  std::map<std::string, std::string> tables;
  for (const auto& [key, value] : values) {
    const auto [owner, name] = split_last(key);
    tables[owner] += fmt::format("{} = {:.5g}\n", name, value);
  }
  std::string out;
  for (const auto& [owner, lines] : tables) out += fmt::format("\n[{}]\n{}", owner, lines);
  return out;
}

}  // namespace

const Calibration& shipped_calibration() {
  static const Calibration shipped = read_shipped();
  return shipped;
}

Calibration read_calibration(const std::filesystem::path& path, const Place& named_at) {
  Calibration calibration = shipped_calibration();
  Document document = parse_toml(read_source(path, named_at));
  take_format(document);
  std::vector<Diagnostic> errors;
  for (const auto& [key, entry] : document.entries) {
    const Constant* constant = find_constant(calibration, key);
    const double value = entry.value.number().value_or(NAN);
    if (constant == nullptr) {
      errors.push_back({fmt::format("there is no fitted constant {}", key),
                        "a calibration is a file that `rackcast calibrate` wrote",
                        entry.key_place});
    } else if (value >= constant->low * 0.999 && value <= constant->high * 1.001) {
      calibration.fitted[key] = value;
    } else {
      errors.push_back(
          {fmt::format("{} cannot be {}", key, entry.value.toml()),
           fmt::format("write a number from {:g} to {:g}", constant->low, constant->high),
           entry.place});
    }
  }
  if (!errors.empty()) throw InputError(std::move(errors));
  return calibration;
}

std::vector<std::string> owner_ids(const Calibration& calibration, Part part) {
  std::vector<std::string> ids;
  for (const auto& [owner, parent] : calibration.like) {
    if (calibration.root_of(owner) == root_owner(part)) ids.push_back(split_last(owner).second);
  }
  return ids;
}

std::string shipped_calibration_toml(const Calibration& calibration) {
  Values values = calibration.fitted;
  for (const auto& [owner, count] : calibration.runs) values["runs." + owner] = count;
  const auto add_band = [&](std::string_view name, Band band) {
    values[fmt::format("band.{}.low", name)] = band.low;
    values[fmt::format("band.{}.high", name)] = band.high;
  };
  for (const BandKind kind : all_of_enum<BandKind>())
    add_band(name_of(kind), calibration.bands[kind]);
  const BandRule& rule = calibration.band_rule;
  add_band("rule", rule.near);
  add_band("memory", calibration.memory_band);
  add_band("gpu_power", calibration.power_bands.gpu);
  add_band("wall_power", calibration.power_bands.wall);
  values.insert({{"band.rule.growth", rule.growth},
                 {"band.rule.experts", rule.experts},
                 {"band.rule.production", rule.production}});
  for (const auto& [name, figure] : calibration.left_out) values["left_out." + name] = figure;
  values["band.correlation.same_architecture"] = calibration.shared_error.same_architecture;
  values["band.correlation.other_architecture"] = calibration.shared_error.other_architecture;
  return fmt::format(
      "# Written by `rackcast refit`; do not edit. docs/constants.md says what each value means.\n"
      "\n[range]\ngpus = {}\nseq_len = {}\n{}",
      calibration.most_gpus, calibration.longest_sequence, tables_of(values));
}

std::string own_calibration_toml(const Calibration& base,
                                 const std::map<std::string, double>& moved) {
  Values values = base.fitted;
  const Values& shipped = shipped_calibration().fitted;
  std::erase_if(values, [&](const auto& item) {
    return shipped.contains(item.first) && shipped.at(item.first) == item.second;
  });
  for (const auto& [key, value] : moved) values[key] = value;
  return fmt::format(
      "# Written by `rackcast calibrate`. To use it, set software.calibration to this file's "
      "path.\n"
      "# Times are in seconds and sizes in bytes.\nformat = {}\n{}",
      kFormat, tables_of(values));
}

}  // namespace rackcast
