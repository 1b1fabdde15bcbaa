/* Fuzz targets for formulas, lists of events, and perf's JSON tables. */
#pragma once

#include "pmc/event.h"

/* Each line is a formula. They are called a, b, c and so on, and may use each other. */
void fuzz_formulas(struct pmc_catalogue *catalogue, const char *text);
void fuzz_event_list(struct pmc_catalogue *catalogue, const char *text);
void fuzz_table(const char *text, size_t length);
