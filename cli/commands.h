// The commands, once their arguments are parsed. Each returns its exit status.
#pragma once

#include <string>
#include <vector>

namespace rackcast::cli {

inline constexpr int kDone = 0;
inline constexpr int kDefect = 1;
inline constexpr int kBadInput = 2;
inline constexpr int kCannotWork = 3;

struct Arguments {
  std::string scenario;
  std::vector<std::string> overrides;
  bool json = false;
  int jobs = 0;

  std::string engine;
  std::string trace;
  bool bottlenecks = false;
  std::string op = "all_reduce";
  std::vector<std::string> sizes;
  std::vector<std::string> tables;
  std::string output;
  std::string export_as;
  std::string id;
  bool toml = false;
  std::string folder;
  std::string docs;
};

int run(const Arguments& arguments);
int collective(const Arguments& arguments);
int export_as(const Arguments& arguments);
int catalog(const Arguments& arguments);
int reference(const Arguments& arguments);
int validate(const Arguments& arguments);
int calibrate(const Arguments& arguments);
int refit(const Arguments& arguments);

}  // namespace rackcast::cli
