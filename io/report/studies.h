// The reports of search, sweep, compare and plan. Each has a verdict: its answer in a few
// sentences.
#pragma once

#include "io/report/records.h"
#include "io/report/text.h"
#include "studies/compare.h"
#include "studies/plan.h"
#include "studies/search.h"

namespace rackcast {

std::string search_verdict(const Search& search);
std::string search_text(const Search& search);
std::string search_json(const Search& search);

// `values` are those of the varied keys, which `document` holds.
std::string sweep_entry_json(const Result& result, const Document& document, const Record& values);
std::string sweep_entry_json(const std::string& refusal, const Document& document,
                             const Record& values);
std::string sweep_json(const std::string& verdict, const std::vector<std::string>& keys,
                       std::size_t points, const std::vector<std::string_view>& entries);

std::string contest_verdict(const Contest& contest);
std::string comparison_verdict(const std::vector<Contest>& contests);
std::string comparison_text(const std::vector<Contest>& contests);
std::string comparison_json(const std::vector<Contest>& contests,
                            const std::vector<std::string>& warnings);

// "64 nodes of dgx-h100, tapered 2:1, capped at 595 W"
std::string design_text(const Trial& trial, const Plan& plan);
std::string plan_verdict(const Plan& plan);
std::string plan_text(const Plan& plan);
std::string plan_json(const Plan& plan);
std::string plan_csv(const Plan& plan);

}  // namespace rackcast
