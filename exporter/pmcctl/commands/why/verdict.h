/* From the times for which a target ran and waited, to what held it back. */
#pragma once

#include <jansson.h>

/*
 * New objects with "seconds" and "running_seconds". With the events of waiting, they have
 * "waiting_seconds", "causes" (the seconds by verdict) and "waited_for" too. `entry` is a reading,
 * or one of its `cgroups`.
 */
json_t *pmc_times_of(const json_t *entry);

/* Adds "verdict" to such times, and "close" if two causes cannot be told apart. */
void pmc_verdict_give(json_t *times);

/* A new list of those of a reading's `cgroups` that waited most, each with a verdict. */
json_t *pmc_sufferers_of(const json_t *reading);
