/*
 * Whom one cgroup has waited for. It keeps a few of them, however many there are: the five largest
 * since the last reset, and those that it has waited for most of late.
 */
#pragma once

#include "group.h"

enum { PMC_NEIGHBOURS = 12, PMC_NEIGHBOURS_IN_READING = 5 };

struct pmc_neighbour {
    char *path;
    char *namespace, *pod; /* or NULL */
    struct pmc_labels *labels;
    uint64_t time, at_reset, at_marks[PMC_MARKS]; /* in nanoseconds */
};

struct pmc_neighbours {
    size_t count;
    struct pmc_neighbour list[PMC_NEIGHBOURS];
};

void pmc_neighbours_free(struct pmc_neighbours *neighbours);

/*
 * The entry for a path, in place of the least important if need be. `oldest_mark` says what is of
 * late. It makes `*link` too. NULL without memory.
 */
struct pmc_neighbour *pmc_neighbour_for(struct pmc_neighbours **link, const char *path,
                                        size_t oldest_mark);
void pmc_neighbour_name(struct pmc_neighbour *neighbour, const char *namespace, const char *pod);

/* The time since a mark, or for SIZE_MAX since the last reset. */
uint64_t pmc_neighbour_time(const struct pmc_neighbour *neighbour, size_t mark);
/* Puts the largest by that time first. */
void pmc_neighbours_sort(struct pmc_neighbours *neighbours, size_t mark);
