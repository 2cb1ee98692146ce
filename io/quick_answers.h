// The answers that simulate no job, for the command and the Python package alike.
#pragma once

#include "io/answers.h"
#include "io/catalog.h"

namespace rackcast {

// "1 GiB", or a bare number of bytes. Throws BadValue.
Bytes read_message_size(const Value& value);
// With no sizes, from 1 KiB to 16 GiB.
Answer collective_answer(const Document& document, Collective op, std::vector<Bytes> sizes);

// Of any kind. Throws InputError if there is none.
const CatalogEntry& catalog_entry_named(const std::string& id);

}  // namespace rackcast
