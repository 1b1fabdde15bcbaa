/* A short cut past jansson's lexer, which would be most of the time that perf's tables take. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* Steps over white space, and then over the character if it comes next. */
bool pmc_json_take(const char **at, char character);
/*
 * Reads and steps over an object whose values are all texts, in printable ASCII with no escapes.
 * For anything else it gives NULL and stays where it is: jansson can then read it, or say why not.
 */
json_t *pmc_json_take_plain_object(const char **at);
