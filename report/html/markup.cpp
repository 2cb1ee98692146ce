#include "report/html/markup.h"

#include <fmt/format.h>

#include <algorithm>
#include <kainjow/mustache.hpp>

#include "report/html/templates.h"
#include "report/records.h"
#include "text/diagnostic.h"

namespace rackcast::html {
namespace {

namespace mustache = kainjow::mustache;

std::string template_text(std::string_view name) {
  for (const EmbeddedFile& file : html_templates()) {
    if (file.path == name) return std::string(file.text);
  }
  throw std::logic_error(fmt::format("there is no template {}", name));
}

Html render(std::string_view name, const mustache::object& data) {
  mustache::mustache parsed(template_text(name));
  parsed.set_custom_escape([](const std::string& text) { return escaped(text).code; });
  return {parsed.render(data)};
}

}  // namespace

Html escaped(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find('\n'), text.size());
    out += mustache::html_escape(printable(text.substr(0, end)));
    if (end < text.size()) out += '\n';
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return {out};
}

Html paragraph(std::string_view text) { return markup("<p>{}</p>\n", text); }
Html note(std::string_view text) { return markup("<p class=\"note\">{}</p>\n", text); }
Html subheading(std::string_view text) { return markup("<h3>{}</h3>\n", text); }

Html titled(std::string_view title, const Html& body) {
  return body.code.empty() ? body : subheading(title) + body;
}

Html bullets(const std::vector<std::string>& items, std::string_view style) {
  Html list;
  for (const std::string& item : items) list += markup("<li>{}</li>\n", item);
  return items.empty() ? list : markup("<ul class=\"{}\">\n{}</ul>\n", style, list);
}

Html draw(const Table& table) {
  if (table.rows.empty()) return {};
  std::vector<std::size_t> used;
  for (std::size_t i = 0; i < table.headings.size(); ++i) {
    const auto filled = [&](const auto& row) { return i < row.size() && !row[i].empty(); };
    if (std::any_of(table.rows.begin(), table.rows.end(), filled)) used.push_back(i);
  }
  const auto cells_of = [&](const std::vector<std::string>& row) {
    mustache::list cells;
    for (const std::size_t i : used) {
      cells.emplace_back(mustache::object{{"text", i < row.size() ? row[i] : ""},
                                          {"heading", table.headings[i]},
                                          {"align", std::string(1, table.align.at(i))}});
    }
    return cells;
  };
  mustache::list rows;
  for (const auto& row : table.rows) rows.emplace_back(mustache::object{{"cells", cells_of(row)}});
  return render("table.mustache", {{"headings", cells_of(table.headings)}, {"rows", rows}});
}

Html records_table(const std::vector<Record>& records) {
  if (records.empty()) return {};
  figure::Rows rows = grid_of(records);
  return draw(Table{rows.front(), alignment_of(rows), {rows.begin() + 1, rows.end()}});
}

Html draw(const std::vector<Tile>& tiles) {
  Html all;
  for (const Tile& tile : tiles) {
    all += markup("<div><dt>{}</dt><dd><b>{}</b><small>{}</small></dd></div>\n", tile.label,
                  tile.figure, tile.detail);
  }
  return tiles.empty() ? all : markup("<dl class=\"tiles\">\n{}</dl>\n", all);
}

Html article(std::string_view title, const std::vector<Section>& sections) {
  mustache::list shown;
  for (const Section& section : sections) {
    shown.emplace_back(mustache::object{{"id", section.id},
                                        {"titled", !section.title.empty()},
                                        {"heading", section.title},
                                        {"body", section.body.code}});
  }
  return render("article.mustache", {{"style", template_text("report.css")},
                                     {"headed", !title.empty()},
                                     {"title", std::string(title)},
                                     {"sections", shown}});
}

std::string whole_page(std::string_view title, const Html& body) {
  return render("page.mustache", {{"title", std::string(title)}, {"body", body.code}}).code;
}

}  // namespace rackcast::html
