#include "registers.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "filter.h"
#include "pmc/suggest.h"
#include "search.h"

struct pmc_registers *pmc_registers_new(const char *listing, size_t length)
{
    struct pmc_registers *catalogue = calloc(1, sizeof *catalogue + length + 1);
    if (!catalogue)
        return NULL;
    catalogue->references = 1;
    catalogue->listing_length = length;
    memcpy(catalogue->listing, listing, length);
    /* jansson takes NULL for an object that holds nothing and refuses more. */
    catalogue->indexes = json_object();
    catalogue->series = json_object();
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
    json_decref(catalogue->indexes);
    json_decref(catalogue->series);
    free(catalogue);
}

/* Enters `scope` and `word` in a set, as word@1, word@2... if taken. Returns the set's copy. */
static const char *claim(json_t *set, const char *scope, const char *word, size_t index)
{
    char key[2 * PMC_MMR_NAME_SIZE];
    size_t length = snprintf(key, sizeof key, "%.255s%.280s", scope, word);
    for (unsigned repeat = 1; json_object_get(set, key); repeat++)
        snprintf(key + length, sizeof key - length, "@%u", repeat);
    if (json_object_set_new_nocheck(set, key, json_integer(index)) != 0)
        return NULL;
    return json_object_iter_key(json_object_iter_at(set, key)) + strnlen(scope, 255);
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
    const char *stat = claim(catalogue->series, scope, place->stat, 0);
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
    mmr->ceiling = mmr->ceiling ? mmr->ceiling : pmc_mmr_mask(mmr);
    mmr->name = claim(catalogue->indexes, "", mmr->name, catalogue->count);
    if (!mmr->name || (place->stat && !(mmr->labels = label(catalogue, place))))
        return ENOMEM;
    catalogue->mmrs[catalogue->count++] = *mmr;
    return 0;
}

int pmc_registers_add(struct pmc_registers *catalogue, struct pmc_mmr mmr,
                      struct pmc_mmr_place place)
{
    const char *stat = place.stat ? place.stat : mmr.name;
    bool admitted = pmc_filter_admits(catalogue->filter, "stats", mmr.name, stat);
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
    json_decref(catalogue->series);
    catalogue->series = NULL;
    catalogue->filter = NULL;
}

bool pmc_registers_lists(const struct pmc_registers *catalogue, const char *listing, size_t length)
{
    return catalogue && catalogue->listing_length == length &&
           memcmp(catalogue->listing, listing, length) == 0;
}

const struct pmc_mmr *pmc_registers_find(const struct pmc_registers *catalogue, const char *name)
{
    const json_t *index = json_object_get(catalogue->indexes, name);
    return index ? &catalogue->mmrs[json_integer_value(index)] : NULL;
}

bool pmc_registers_lacks(const struct pmc_registers *catalogue, const char *name,
                         enum pmc_error_kind kind, struct pmc_error *error)
{
    struct pmc_suggestions suggestions = {.wanted = name};
    struct pmc_search search = {0};
    for (size_t i = 0; i < catalogue->count && pmc_search_step(&search); i++)
        pmc_suggestions_offer(&suggestions, catalogue->mmrs[i].name);
    pmc_error_set(error, kind, "GET /api/v1/devices/SOURCE/DEVICE/mmrs lists the registers",
                  "no register of the device matches %s", name);
    pmc_suggestions_hint(&suggestions, error);
    return false;
}
