/* Tracepoints, by their numbers in tracefs. */
#pragma once

#include "builder.h"

/* A private mount of tracefs where the host has none and we may make one; otherwise -1. */
int pmc_tracefs_mount(const struct pmc_host *host);
/* Whether a name has the shape "system:event". */
bool pmc_is_tracepoint_name(const char *name);
/* The same with a wildcard, and perhaps with modifiers. */
bool pmc_is_tracepoint_pattern(const char *name);
bool pmc_tracepoint_parse(struct pmc_builder *builder, struct pmc_error *error);
bool pmc_tracepoints_walk(const struct pmc_catalogue *catalogue, struct pmc_walk *walk,
                          struct pmc_error *error);
/*
 * Visits each match, with the pattern's modifiers after its name. Fails if there is none.
 * The walk may be NULL.
 */
bool pmc_tracepoints_match(const struct pmc_catalogue *catalogue, const char *pattern,
                           struct pmc_walk *walk, struct pmc_error *error);
