#include <fmt/format.h>

#include "report/diagnosis_words.h"
#include "report/text/columns.h"
#include "report/text/text.h"
#include "text/words.h"

namespace rackcast {

std::string render_diagnosis(const Field& diagnosis) {
  std::string out = words::phrase("{}\n\n", printable(diagnosis["expected.scenario.name"].text())) +
                    figure::paragraph(diagnosis["verdict"].text());
  if (const std::vector<Record> rows = words::comparison_rows(diagnosis); !rows.empty())
    out += "\n" + table_of(rows);
  out += "\n" + figure::paragraph(words::listed(words::recording_notes(diagnosis), " "));
  for (const Field& cause : diagnosis["causes"].items()) {
    figure::Rows lines;
    for (const auto& [label, text] : words::cause_lines(cause)) lines.push_back({label, text});
    out += fmt::format("\n{}\n{}", words::cause_heading(cause), figure::columns(lines, "ll"));
  }
  return out;
}

}  // namespace rackcast
