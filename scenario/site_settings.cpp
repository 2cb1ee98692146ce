// The keys of storage, the hall, the whole run and its cost.
#include "workloads/declare.h"

namespace rackcast::declare {
namespace {

constexpr Amount<Kilograms> kKilograms{&kMass, 0.01, 1e5};
constexpr Amount<Seconds> kDuration{&kTime, 0, 1e12};
constexpr std::string_view kNoLimit = "no limit";
constexpr std::string_view kEstimated = "an estimate";

}  // namespace

// clang-format off
void storage(Settings& all) {
  const Keys<Storage> key(all, "storage.", [](Scenario& s) -> Storage& { return s.cluster.storage; });
  key("preset", &Storage::preset, Text{}, "A catalog id, or the path of a file in the catalog's form", "`superpod-better`; `local` for one node, or up to 8 GPUs");
  key("shared", &Storage::shared, Flag{}, "A file system on a network of its own, and not the nodes' disks", kPreset);
  key("read_per_gpu", &Storage::read_per_gpu, kBytesPerSecond, "Sizes the file system to the cluster, of at least 64 GPUs", kPreset);
  key("write_per_gpu", &Storage::write_per_gpu, kBytesPerSecond, "Likewise", kPreset);
  key("read_bandwidth", &Storage::read_bandwidth, kBytesPerSecond, "The whole file system's", "from read_per_gpu");
  key("write_bandwidth", &Storage::write_bandwidth, kBytesPerSecond, "The whole file system's", "from write_per_gpu");
  key("capacity", &Storage::capacity, kAnySize, "For the dataset and the checkpoints", "1 TB a GPU, or a quarter more than is needed");
  key("local_cache", &Storage::local_cache, Flag{}, "Epochs after the first read from the nodes' disks what those hold");
  costs_in(all, "storage.")("price", &Costs::storage_price, kMoney, "A quote for the whole file system", kEstimated);
}

void facility(Settings& all) {
  const Keys<Facility> key(all, "facility.", [](Scenario& s) -> Facility& { return s.facility; });
  key("rack_power", &Facility::rack_power, kWatts, "What one rack can draw with a feed lost", "41 kW, or what one node or domain needs");
  key("provision", &Facility::provision, Choice<Provision>{}, "Count a node at its rating, or at the most that any job draws under its GPUs' cap");
  key("headroom", &Facility::headroom, Number{0, 0.9}, "Share of the rack's and the site's power to leave unused");
  key("redundancy", &Facility::redundancy, Choice<Redundancy>{}, "One feed a rack; three of half its load; or two of all of it", "`n+1`; for a rack with power shelves, `2n`");
  key("nodes_per_rack", &Facility::nodes_per_rack, kGroupSize, "Fixes the count", "as many as fit");
  key("racks", &Facility::racks, kGpuCount, "Racks in the hall, for everything", kNoLimit);
  key("rack_units", &Facility::rack_units, Whole{1, 100}, "Height of a rack");
  key("rack_weight", &Facility::rack_weight, kKilograms, "What the floor bears under one rack, its cabinet included", kNoLimit);
  key("rack_cooling", &Facility::rack_cooling, kWatts, "Heat that can be removed from one rack", kNoLimit);
  key("air_cooling", &Facility::air_cooling, kWatts, "The same for a rack of air-cooled equipment, in a hall or zone that has liquid", "41 kW, or what `nodes_per_rack` needs");
  key("cooling", &Facility::cooling, Choice<Cooling>{}, "A hall with liquid has air too", "the node's");
  key("power", &Facility::power, kWatts, "The site's supply, PUE included", kNoLimit);
  key("it_power", &Facility::it_power, kWatts, "The limit on the IT load, without PUE, as colocation is leased", kNoLimit);
  key("pue", &Facility::pue, Number{1, 5}, "The site's draw over its IT load", "1.3; with liquid, 1.15");
  key("inlet_temperature", &Facility::inlet_celsius, Temperature{}, "Of the air or coolant; above 30 C of air or 45 C of coolant, GPUs slow");
}

void electrical(Settings& all) {
  const Keys<Electrical> key(all, "electrical.", [](Scenario& s) -> Electrical& { return s.facility.electrical; });
  key("voltage", &Electrical::voltage, Amount<Volts>{&kVoltage, 100, 1000}, "Of a rack's circuits, from 100 V to 1,000 V; with three phases, between two of them", "415 V; with one phase, 230 V");
  key("phases", &Electrical::phases, Whole{1, 3}, "1 or 3");
  key("breaker", &Electrical::breaker, Amount<Amps>{&kCurrent, 5, 2000}, "A circuit's rating, from 5 A to 2,000 A", "32 A; for a rack-scale system, 60 A");
  key("derating", &Electrical::derating, Number{0.5, 1}, "The share of that which a steady load may take; 0.8 in North America");
  key("power_factor", &Electrical::power_factor, Number{0.5, 1}, "Watts for each volt-ampere");
  key("ramp_limit", &Electrical::ramp_limit, Amount<RampRate>{&kRamp, 1e3 / 60, 1e11}, "How fast the utility lets the load change", kNoLimit);
}

void zone(std::vector<Setting<Zone>>& all) {
  const Table<Zone, Zone> key(all, "", [](Zone& z) -> Zone& { return z; });
  key("name", &Zone::name, Text{}, "What reports call it", "`zone 0`, and so on");
  key("racks", &Zone::racks, kGpuCount, "Its rack positions", kNoLimit);
  key("rack_power", &Zone::rack_power, kWatts, "What one can draw with a feed lost", "`facility.rack_power`; else required");
  key("cooling", &Zone::cooling, Choice<Cooling>{}, "A zone with liquid has air too", "`facility.cooling` if it is given; else `air`");
  key("rack_units", &Zone::rack_units, Whole{1, 100}, "Height of a rack", "`facility.rack_units`");
  key("rack_weight", &Zone::rack_weight, kKilograms, "What the floor bears under one rack, its cabinet included", "`facility.rack_weight`");
}

void whole_run(Settings& all) {
  const Keys<Checkpointing> checkpoint(all, "checkpoint.", [](Scenario& s) -> Checkpointing& { return s.checkpointing; });
  checkpoint("interval", &Checkpointing::interval, Interval{}, "Training between two checkpoints");
  checkpoint("asynchronous", &Checkpointing::asynchronous, Flag{}, "Training stops only for the copy to host memory");
  checkpoint("keep", &Checkpointing::keep, Whole{1, 100000}, "Checkpoints that stay on the file system");
  const Keys<Reliability> key(all, "reliability.", [](Scenario& s) -> Reliability& { return s.reliability; });
  key("gpu_mtbf", &Reliability::gpu_mtbf, Amount<Seconds>{&kTime, 60, 1e15}, "A GPU's share of all the job's interruptions", "2,112 days, as in Llama 3's run");
  key("restart_time", &Reliability::restart_time, kDuration, "To notice a failure and start again, before the reload");
  key("spare_nodes", &Reliability::spare_nodes, Whole{0, kMostGpus}, "Of the cluster's nodes. With too few, the job waits for repairs", "a replacement is always at hand");
  key("repair_time", &Reliability::repair_time, kDuration, "The mean time until a failed node is back. Most take far less, and a few far more", "133 h, as in a trace of 400 servers");
}

void cost(Settings& all) {
  const Keys<Costs> key = costs_in(all, "cost.");
  key("currency", &Costs::currency, Text{}, "Of every price that you give, and of the results");
  key("usd_rate", &Costs::usd_rate, Number{1e-6, 1e6}, "What one dollar buys of it", "required with another currency");
  imported_file(all, "cost.price_list", "A CSV file of your own prices, which become `[[price]]` tables");
  key("capex", &Costs::capex, kMoney, "A quote's total, in place of every other capital line", "their sum");
  key("support_per_year", &Costs::support_per_year, kMoney, "Warranties, licences and staff", "5% of the capital");
  key("rack_per_month", &Costs::rack_per_month, kMoney, "Rent for one rack, without electricity", "$184 for each kW provisioned");
  key("electricity_per_kwh", &Costs::electricity_per_kwh, kMoney, "At the meter", "$0.0806");
  key("years", &Costs::years, Number{0.01, 100}, "Over which the capital is spread");
  key("utilization", &Costs::utilization, Number{0.001, 1}, "Share of that time for which the cluster runs jobs");
  key("gpu_hour", &Costs::gpu_hour, kMoney, "Rent at this price instead of buying", "buy");
  key("term", &Costs::term, Amount<Seconds>{&kDeadline, 0, 3.2e8}, "That rent's commitment, of up to ten years, which is paid whether it is used or not", "on demand");
  key("discount_rate", &Costs::discount_rate, Number{0, 1}, "The cost of capital for a year, as 0.08 is 8%");
  key("resale", &Costs::resale, Number{0, 1}, "Share of the capital that comes back after `years`");
}

void existing(std::vector<Setting<Existing>>& all) {
  const Table<Existing, Existing> key(all, "", [](Existing& e) -> Existing& { return e; });
  key("node", &Existing::node, Text{}, "A catalog id, or the path of a file in the catalog's form", kRequired);
  key("nodes", &Existing::nodes, Whole{1, 1 << 17}, "How many", kRequired);
}

void listed_price(std::vector<Setting<ListedPrice>>& all) {
  const Table<ListedPrice, ListedPrice> key(all, "", [](ListedPrice& p) -> ListedPrice& { return p; });
  key("id", &ListedPrice::id, Text{}, "A GPU, a node, a switch or a part of the catalog", kRequired);
  key("price", &ListedPrice::price, kMoney, "Of one, in `cost.currency`", "the catalog's");
  key("rent", &ListedPrice::rent, kMoney, "Of a GPU, for an hour; buying is compared with it", "the catalog's");
  key("date", &ListedPrice::date, Text{}, "Kept in the result, as a label", "none");
}

void equipment(std::vector<Setting<Equipment>>& all) {
  const Table<Equipment, Equipment> key(all, "", [](Equipment& e) -> Equipment& { return e; });
  key("name", &Equipment::name, Text{}, "What reports call it", kRequired);
  key("ports", &Equipment::ports, kGroupSize, "Ports", kRequired);
  key("port_speed", &Equipment::port_speed, kBitsPerSecond, "One port, in one direction", kRequired);
  key("ports_per_cage", &Equipment::ports_per_cage, Whole{1, 8}, "Ports that share one transceiver");
  key("switches_per_chassis", &Equipment::switches_per_chassis, Whole{1, 16}, "Independent switches of `ports` each; its other figures are the chassis's");
  key("infiniband", &Equipment::infiniband, Flag{}, "It is not an Ethernet switch");
  key("rack_units", &Equipment::rack_units, Whole{1, 100}, "Height", "1");
  key("weight", &Equipment::weight, kKilograms, "Weight", "15 kg a rack unit");
  key("latency", &Equipment::latency, kDuration, "For reference: the fitted latency of a hop includes it", "none");
  key("typical_power", &Equipment::typical_power, kWatts, "Without optics; a switch is provisioned at 1.5 times this", kEstimated);
  key("max_power", &Equipment::max_power, Amount<Watts>{&kWattage, 0.1, 1e6}, "Its rating", "none");
  key("price", &Equipment::price, kMoney, "In dollars", kEstimated);
  key("price_date", &Equipment::price_date, Text{}, "When that price was seen", "none");
  key("read_bandwidth", &Equipment::read_bandwidth, kBytesPerSecond, "Of a storage appliance", "none");
  key("write_bandwidth", &Equipment::write_bandwidth, kBytesPerSecond, "Of a storage appliance", "none");
  key("heat_removed", &Equipment::heat_removed, kWatts, "By a CDU", "none");
  key("capacity", &Equipment::capacity, kAnySize, "Of a storage appliance", "none");
}
// clang-format on

}  // namespace rackcast::declare
