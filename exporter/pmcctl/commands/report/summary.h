/* What a job did on each node, and on all of them. */
#pragma once

#include <jansson.h>

/*
 * Takes a list of {"node", "report"} or {"node", "problem"}, and returns a new object:
 *
 *     {"nodes": [figures, each with its "node"], "all": figures,
 *      "units": {METRIC: unit}, "missing": [{"node", "detail", "hint"}],
 *      "gaps": [{"node", "group", "item", "reason", "detail", "hint"}]}
 *
 * Figures are "seconds", "cpu_seconds", "cpus_used", "cpus", "busy" (the share of those that were
 * used), "waiting" (the share of its runnable time), "totals": {EVENT: count} and "metrics":
 * {METRIC: value}. What was not measured is absent.
 */
json_t *pmc_report_summarize(const json_t *results);
