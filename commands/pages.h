// An answer as a report: one file that needs no network, or a part of it for a notebook's cell.
#pragma once
#include "text/enums.h"
#include "text/reproduction.h"

namespace rackcast {

enum class PageReader { kEngineer, kBuyer, kFacility };
constexpr Names<3> names(PageReader /*unused*/) { return {"engineer", "buyer", "facility"}; }

// From what was typed after --for, which may be empty. Throws InputError if the question has no
// page for that reader.
PageReader page_reader(std::string_view question, const std::string& typed);

struct PageRequest {
  std::string question;  // as in Answer
  std::string json;
  std::vector<std::string> warnings = {};
  Reproduction recipe =
      {};  // without one, the page gives the resolved scenario of its first result
  PageReader reader = PageReader::kEngineer;
};

std::string html_page(const PageRequest& request);

// The sections with these ids, in the page's order. Throws InputError if it has no such section.
std::string html_fragment(const PageRequest& request, const std::vector<std::string>& ids);

// The ids of the sections that its page may have.
std::vector<std::string> html_section_ids(const PageRequest& request);

}  // namespace rackcast
