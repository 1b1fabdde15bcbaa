#include "names.h"

struct pmc_name *pmc_names_find(const struct pmc_name *names, const char *text)
{
    struct pmc_name *name;
    HASH_FIND_STR(names, text, name);
    return name;
}

struct pmc_name *pmc_names_add(struct pmc_name **names, const char *text, size_t number)
{
    struct pmc_name *name = pmc_names_find(*names, text);
    if (name)
        return name;
    name = malloc(sizeof *name + strlen(text) + 1);
    if (!name)
        return NULL;
    name->number = number;
    stpcpy(name->text, text);
    HASH_ADD_STR(*names, text, name);
    if (name->hh.tbl)
        return name;
    free(name);
    return NULL;
}

void pmc_names_clear(struct pmc_name **names)
{
    struct pmc_name *name = *names;
    HASH_CLEAR(hh, *names);
    for (struct pmc_name *next; name; name = next) {
        next = name->hh.next;
        free(name);
    }
}
