/* What web pages and word processors put in place of a space, and YAML takes for a letter. */
#pragma once

#include "pmc/error.h"

/*
 * Refuses one where a key or a value should begin. The parser would blame a later line, or take it
 * for part of a name. Within a value it is the user's text.
 */
bool pmc_check_spaces(const char *path, const char *text, size_t length, struct pmc_error *error);
