/* A hash table of names, each with a number, in the order of their adding. It starts as NULL. */
#pragma once

#include <uthash.h>

#include "pmc/util.h"

struct pmc_name {
    UT_hash_handle hh;
    size_t number;
    char text[];
};

struct pmc_name *pmc_names_find(const struct pmc_name *names, const char *text);
/* The entry for a text, added with `number` if there was none. NULL if memory ran out. */
struct pmc_name *pmc_names_add(struct pmc_name **names, const char *text, size_t number);
void pmc_names_clear(struct pmc_name **names);
