// How much a file may hold. docs/limits.md states these.
#pragma once

#include <cstddef>

namespace rackcast {

inline constexpr std::size_t kLargestFile = 64U << 20U;
inline constexpr std::size_t kLargestToml = 4U << 20U;
inline constexpr std::size_t kMostKeys = 50000;  // of a TOML or a JSON file
inline constexpr std::size_t kLongestKey = 256;
inline constexpr std::size_t kMostRows = 100000;
inline constexpr std::size_t kMostColumns = 1000;
inline constexpr std::size_t kMostPrices = 1000;  // rows of a price list
inline constexpr int kDeepestNesting = 32;        // of tables, lists and `extends`
inline constexpr int kMostExtended = 256;         // files
inline constexpr int kMostLayers = 4096;          // of a model
inline constexpr int kLongestRequest = 1 << 22;   // tokens of a prompt, or of an answer
inline constexpr std::size_t kLargestTrace = 2048U << 20U;
inline constexpr std::size_t kLongestTraceLine = 1U << 20U;
inline constexpr std::size_t kMostErrors = 100;  // that are shown
inline constexpr int kMostZones = 64;
inline constexpr std::size_t kLargestRecording = std::size_t{32} << 30U;
inline constexpr std::size_t kLongestTraceToken = 16U << 20U;  // or a line of a log
inline constexpr std::size_t kMostGpuEvents = 12000000;        // of one rank's profile
inline constexpr std::size_t kMostLoggedSteps = 1000000;       // later ones are not read
inline constexpr std::size_t kMostPowerReadings = 20000000;
inline constexpr std::size_t kMostTraceNodes = 8000000;  // of all a Chakra trace's ranks
inline constexpr int kMostPools = 32;
inline constexpr int kMostDemands = 256;
inline constexpr std::size_t kLargestJobTrace = std::size_t{32} << 30U;
inline constexpr int kMostJobTraceLines = 100000000;
inline constexpr std::size_t kMostTracedJobs = 10000000;
inline constexpr std::size_t kMostQueuedJobs = 20000000;  // in one trial
inline constexpr std::size_t kMostUsers = 100000;

}  // namespace rackcast
