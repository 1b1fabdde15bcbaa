/* The items of `cgroups`: patterns of paths, and words that stand for a layout. */
#pragma once

#include "layout.h"
#include "pmc/error.h"

enum { PMC_MAX_PATTERNS = 64 };

/* Gives each text of an array its one spelling. An error is placed in "[item]". */
bool pmc_patterns_complete(json_t *patterns, struct pmc_error *error);
/* A bit for each of them that matches a cgroup. One star stays within a level, and two do not. */
uint64_t pmc_patterns_match(json_t *patterns, const char *path,
                            const struct pmc_cgroup_layout *layout);
/* Fills the error for one that matches nothing. */
void pmc_pattern_unmatched(const char *pattern, struct pmc_error *error);
