/* What reaches the user's terminal. Foreign text goes through here, so it can steer nothing. */
#pragma once

#include <stdio.h>

#include "exporter/pmcctl/reading/document.h"
#include "pmc/error.h"

enum { PMC_EXIT_FAILURE = 1, PMC_EXIT_USAGE = 2 };

/* Writes text with whatever is not printable as \xNN; returns its columns. `out` may be NULL. */
size_t pmc_print_text(FILE *out, const char *text);
/* Writes the text, or nothing for NULL. As in CSV, it is quoted if it holds the separator. */
void pmc_print_cell(FILE *out, const char *separator, const char *text);
/* Writes the text as a JSON string. */
void pmc_print_json_text(FILE *out, const char *text);
/* `layout` is JSON_COMPACT or JSON_INDENT(n). */
void pmc_print_json(FILE *out, const json_t *document, size_t layout);

/* Prints a problem document's detail and hint on standard error. `node` may be NULL. */
void pmc_print_problem(const char *node, const json_t *problem);
/* The same for an error of our own. Returns the exit status that it calls for. */
int pmc_print_error(const struct pmc_error *error);
