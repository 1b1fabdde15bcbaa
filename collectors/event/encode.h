/* Encodings as JSON, and the answer to /encode. */
#pragma once

#include "builder.h"

/* A new array of its encodings, a foreign one included. */
json_t *pmc_builder_json(const struct pmc_builder *builder);
/* Sets "scale", "snapshot" and "unit" where they apply. The event may be NULL. */
void pmc_event_describe(json_t *object, const struct pmc_event *event);
