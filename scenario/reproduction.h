// The files and the command that give an answer again.
#pragma once

#include "text/document.h"
#include "text/reproduction.h"

namespace rackcast {

// Each document becomes one file, with its `extends` and overrides merged in. `words` follow the
// scenarios' names in the command.
Reproduction reproduction_of(std::string_view question, const std::vector<Document>& scenarios,
                             const std::vector<Document>& jobs = {},
                             const std::vector<std::string>& words = {});

// Its keys, with their paths made absolute.
KeyValues written_keys(const Document& document);

// The document as TOML, with its paths rewritten to be valid from the working folder.
std::string document_toml(const Document& document);

}  // namespace rackcast
