// A log of power: nvidia-smi --query-gpu, DCGM, MLPerf, or a plain table.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "text/numerals.h"

namespace rackcast::importers {

struct PowerLog {
  std::string format;
  int devices = 0;
  bool of_gpus = false;           // a table does not say what its devices are
  std::vector<double> time_s;     // empty if it has no clock
  std::vector<double> total_w;    // of all the devices, at each sample
  std::optional<double> limit_w;  // the lowest that it gives for a GPU
  std::vector<std::string> doubts;
};

class PowerLogLines {
 public:
  // Throws BadValue.
  void read(std::string_view line);
  // It has no sample if the lines were of something else.
  PowerLog log() &&;

 private:
  struct Reading {
    double time = 0;
    int device = 0;  // -1 where the file does not say
    float watts = 0;
  };

  std::optional<double> number_in(std::string_view cell, double unit,
                                  double (*per)(std::string_view));
  bool read_heading(std::string_view line);
  void read_row(std::string_view line);
  void read_dmon(std::string_view line);
  void read_smi_dmon(std::string_view line);
  void add(std::optional<double> time, std::string_view device, double watts);
  int devices_by_rhythm() const;

  PowerLog log_;
  std::string heading_;
  char delimiter_ = ',';
  int lines_before_heading_ = 0;
  std::optional<std::size_t> time_column_;
  double time_unit_ = 1;
  std::optional<std::size_t> limit_column_;
  std::vector<std::size_t> device_columns_;
  std::vector<std::pair<std::size_t, double>> watt_columns_;  // each with its unit
  std::set<std::size_t> filled_;                              // those that have had a reading
  DecimalMark mark_;
  std::size_t width_ = 0;
  std::vector<std::string_view> cells_;
  std::map<std::string, int, std::less<>> devices_;
  std::vector<Reading> readings_;
  bool timed_ = true;
  int skipped_ = 0;
};

}  // namespace rackcast::importers
