/* The checks of `pmcctl verify`: each does known work, and compares the daemon's count with it. */
#pragma once

#include "exporter/pmcctl/client/fleet.h"

/*
 * Runs every check, and returns a new list of {"name", "result": "passed", "failed" or "skipped",
 * "detail"}. One that got a count also has "expected", "least", "most" and "counted".
 */
json_t *pmc_verify_checks_run(struct pmc_fleet *fleet);
