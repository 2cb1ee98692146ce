// HTML as a type of its own. Text becomes HTML only by being escaped, so a user's text stays text.
#pragma once

#include <fmt/format.h>

#include <string>
#include <type_traits>
#include <vector>

#include "text/view.h"

namespace rackcast::html {

struct Html {
  std::string code;

  Html& operator+=(const Html& more) {
    code += more.code;
    return *this;
  }
  friend Html operator+(Html first, const Html& second) { return first += second; }
};

Html escaped(std::string_view text);

// Fills the braces of a literal as fmt::format does, escaping every argument that is text.
template <std::size_t N, class... Args>
Html markup(const char (&pattern)[N], const Args&... args) {
  [[maybe_unused]] const auto safe = []<class T>(const T& arg) {
    if constexpr (std::is_same_v<T, Html>) {
      return arg.code;
    } else if constexpr (std::is_arithmetic_v<T>) {
      return arg;
    } else {
      return escaped(arg).code;
    }
  };
  return {fmt::format(fmt::runtime(pattern), safe(args)...)};
}

Html paragraph(std::string_view text);
Html note(std::string_view text);  // in small print
Html subheading(std::string_view text);
// Under a subheading, unless it is empty.
Html titled(std::string_view title, const Html& body);
// Empty if there are no items.
Html bullets(const std::vector<std::string>& items, std::string_view style = "");

struct Table {
  std::vector<std::string> headings;
  std::string align;  // an 'l' or an 'r' for each column
  std::vector<std::vector<std::string>> rows = {};
};
// Leaves out the columns that are empty. On a phone, each row is a paragraph.
Html draw(const Table& table);

// Empty if there are none.
Html records_table(const std::vector<Record>& records);

Html draw(const std::vector<Tile>& tiles);

struct Section {
  std::string id;
  std::string title;
  Html body;  // a section with none is left out
};

// The sections with their style sheet, for a notebook's cell or a page's body.
Html article(std::string_view title, const std::vector<Section>& sections);
std::string whole_page(std::string_view title, const Html& body);

}  // namespace rackcast::html
