/* From a reading's entries, one for each event, set and PMU, to one number for each event. */
#pragma once

#include "document.h"

/*
 * A new object {EVENT: total} of the entries' values. PMUs, sockets and CPUs
 * add up. Sets that repeat an event each estimate the whole of it, so the first that measured it
 * stands for all. An event that nothing measured is absent. `pmu` keeps one PMU, or is NULL.
 */
json_t *pmc_fold(const json_t *entries, const char *pmu);

/* Adds to a number in an object, which starts from zero. */
void pmc_member_add(json_t *object, const char *key, double amount);
