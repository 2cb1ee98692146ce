// A document's job and its offer, taken apart and put together for the studies.
#pragma once

#include "io/document.h"

namespace rackcast {

// The tables that say what is run. The rest are an offer: hardware, a site and prices.
bool is_job_key(std::string_view key);
Document job_part(const Document& document);
// Without the job that it names, if it names one. It keeps its software.
Document offer_part(Document document);

// Its `name`, or else its file's.
std::string title_of(const Document& document);

// As if it had been typed at `place`.
void set_key(Document& document, const std::string& key, Value value, const Place& place = {});

bool has_auto_key(const Document& document);
// Sets each layout key that it lacks to "auto".
void free_omitted_keys(Document& document);

}  // namespace rackcast
