/* The items of `cgroups`: patterns of paths, and words that stand for a layout. */
#pragma once

#include "layout.h"
#include "pmc/error.h"

enum { PMC_MAX_PATTERNS = 64, PMC_PATTERN_LENGTHS = 256 };

/* One item, with what lets most paths be turned down at a glance. It borrows the text. */
struct pmc_pattern_item {
    const char *text;
    size_t length;
    unsigned role;     /* a word's, as a bit; 0 for a pattern */
    size_t head, tail; /* the bytes before the first star and after the last */
    size_t shortest;   /* of the paths that it can match */
    const char *piece; /* the longest text between two stars */
    size_t piece_length;
};

struct pmc_patterns {
    size_t count;
    struct pmc_pattern_item items[PMC_MAX_PATTERNS];
    /* A bit for each that can match a path of some length. The last is for all that are longer. */
    uint64_t by_length[PMC_PATTERN_LENGTHS];
};

/* Gives each text of an array its one spelling. An error is placed in "[item]". */
bool pmc_patterns_complete(json_t *texts, struct pmc_error *error);
/* From an array that is complete, which it borrows. */
void pmc_patterns_compile(struct pmc_patterns *patterns, json_t *texts);
/* A bit for each of them that matches a cgroup. One star stays within a level, and two do not. */
uint64_t pmc_patterns_match(const struct pmc_patterns *patterns, const char *path, unsigned roles);
/* Fills the error for one that matches nothing. */
void pmc_pattern_unmatched(const char *pattern, struct pmc_error *error);
