/*
 * Writes JSON documents that may be too large to hold as jansson's trees, which take about six
 * times the memory of their text. Any thread may call.
 */
#pragma once

#include <jansson.h>

enum { PMC_JSON_DIGITS = 15 }; /* of a real number that a user reads */

/* Takes a value, and returns a new one that holds only its text. pmc_json_dump alone reads that. */
json_t *pmc_json_render(json_t *value);
/* As json_dumps, with JSON_COMPACT or JSON_INDENT. A rendered value stays on one line. */
char *pmc_json_dump(json_t *document, size_t flags);
