/* What a job's figures mean. */
#pragma once

#include <jansson.h>

/*
 * Adds "advice", a list of sentences, to a summary. If a node stands out, that gains a "mark", and
 * the summary names it under "straggler" if it held the others up.
 */
void pmc_report_advise(json_t *summary);
