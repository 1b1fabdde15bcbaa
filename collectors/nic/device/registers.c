#include "registers.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "search.h"

struct pmc_registers *pmc_registers_new(const char *listing, size_t length)
{
    struct pmc_registers *catalogue = calloc(1, sizeof *catalogue + length + 1);
    if (!catalogue)
        return NULL;
    catalogue->references = 1;
    catalogue->listing_length = length;
    memcpy(catalogue->listing, listing, length);
    return catalogue;
}

struct pmc_registers *pmc_registers_hold(struct pmc_registers *catalogue)
{
    catalogue->references++;
    return catalogue;
}

void pmc_registers_release(struct pmc_registers *catalogue)
{
    if (!catalogue || --catalogue->references > 0)
        return;
    for (size_t i = 0; i < catalogue->count; i++)
        pmc_labels_free(catalogue->mmrs[i].labels);
    free(catalogue->mmrs);
    pmc_traffic_free(catalogue->traffic);
    pmc_names_clear(&catalogue->indexes);
    pmc_names_clear(&catalogue->series);
    pmc_nic_filter_assign(&catalogue->filter, NULL);
    free(catalogue);
}

/* Enters `scope` and `word` in a set, as word@1, word@2... if taken. Returns the set's copy. */
static const char *add_unique(struct pmc_name **set, const char *scope, const char *word,
                              size_t index)
{
    char key[2 * PMC_MMR_NAME_SIZE];
    size_t length = snprintf(key, sizeof key, "%.255s%.280s", scope, word);
    for (unsigned repeat = 1; pmc_names_find(*set, key); repeat++)
        snprintf(key + length, sizeof key - length, "@%u", repeat);
    const struct pmc_name *name = pmc_names_add(set, key, index);
    return name ? name->text + strnlen(scope, 255) : NULL;
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static struct pmc_labels *label(struct pmc_registers *catalogue, const struct pmc_mmr_place *place)
{
    char scope[256];
    snprintf(scope, sizeof scope, "%s/%s/%s/%s/", or_empty(place->port), or_empty(place->queue),
             or_empty(place->row), or_empty(place->col));
    const char *stat = add_unique(&catalogue->series, scope, place->stat, 0);
    if (!stat)
        return NULL;
    if (place->row)
        return pmc_labels_new("mmr", stat, "row", place->row, "col", place->col);
    return pmc_labels_new("stat", stat, "port", place->port, "queue", place->queue);
}

static int append(struct pmc_registers *catalogue, struct pmc_mmr *mmr,
                  const struct pmc_mmr_place *place)
{
    if (catalogue->count == PMC_MMR_LIMIT)
        return E2BIG;
    if (catalogue->count == catalogue->capacity) {
        size_t capacity = PMC_MAX(2 * catalogue->capacity, 32);
        struct pmc_mmr *mmrs = reallocarray(catalogue->mmrs, capacity, sizeof *mmrs);
        if (!mmrs)
            return ENOMEM;
        catalogue->mmrs = mmrs;
        catalogue->capacity = capacity;
    }
    mmr->slot = catalogue->count;
    if (!mmr->ceiling)
        mmr->ceiling = pmc_mmr_mask(mmr);
    mmr->name = add_unique(&catalogue->indexes, "", mmr->name, catalogue->count);
    if (!mmr->name)
        return ENOMEM;
    if (place->stat) {
        mmr->labels = label(catalogue, place);
        if (!mmr->labels)
            return ENOMEM;
    }
    catalogue->mmrs[catalogue->count++] = *mmr;
    return 0;
}

int pmc_registers_add(struct pmc_registers *catalogue, struct pmc_mmr mmr,
                      struct pmc_mmr_place place)
{
    const char *stat = place.stat ? place.stat : mmr.name;
    bool admitted = pmc_nic_filter_admits(catalogue->filter, "stats", mmr.name, stat);
    bool repeated = pmc_registers_find(catalogue, mmr.name);
    int number = admitted ? append(catalogue, &mmr, &place) : 0;
    if (number || repeated || !catalogue->rules)
        return number;
    bool offered = pmc_traffic_offer(&catalogue->traffic, catalogue->rules, stat, place.port,
                                     admitted ? &mmr : NULL);
    return offered ? 0 : ENOMEM;
}

void pmc_registers_seal(struct pmc_registers *catalogue)
{
    catalogue->traffic_series = pmc_traffic_count(catalogue->traffic);
    pmc_names_clear(&catalogue->series);
}

bool pmc_registers_lists(const struct pmc_registers *catalogue, const char *listing, size_t length)
{
    return catalogue && catalogue->listing_length == length &&
           memcmp(catalogue->listing, listing, length) == 0;
}

const struct pmc_mmr *pmc_registers_find(const struct pmc_registers *catalogue, const char *name)
{
    const struct pmc_name *index = pmc_names_find(catalogue->indexes, name);
    return index ? &catalogue->mmrs[index->number] : NULL;
}

bool pmc_registers_lacks(const struct pmc_registers *catalogue, const char *name,
                         enum pmc_error_kind kind, struct pmc_error *error)
{
    pmc_error_set(error, kind, "GET /api/v1/devices/SOURCE/DEVICE/mmrs lists the registers",
                  "no register of the device matches %s", name);
    return pmc_search_suggest(catalogue->indexes, name, error);
}
