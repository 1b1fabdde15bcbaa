#include "pmc/gaps.h"

#include <stdlib.h>
#include <string.h>
#include <uthash.h>

#include "pmc/log.h"
#include "pmc/text.h"

/* A dead adapter fails thousands of registers at once, and the first few say all there is. */
enum { NOTED_LIMIT = 256 };

/* It exists while it is current or lasting. */
struct gap {
    struct gap *next; /* of the same item, with another reason */
    struct pmc_labels *labels;
    bool current; /* at most one of an item's gaps is */
    bool lasting;
    struct pmc_error cause;
};

struct pmc_gap_item {
    UT_hash_handle hh;
    struct gap *gaps;
    enum { NOT_NOTED, NOTED_EARLIER, NOTED_NOW } noted;
    char name[];
};

static const struct pmc_family unavailable = {
    "pmc_unavailable", PMC_GAUGE, "1 for each thing that was asked for and is not measured."};

static struct pmc_gap_item *find_item(const struct pmc_gaps *gaps, const char *name)
{
    struct pmc_gap_item *item;

    HASH_FIND_STR(gaps->items, name, item);
    return item;
}

static struct pmc_gap_item *find_or_add_item(struct pmc_gaps *gaps, const char *name)
{
    struct pmc_gap_item *item = find_item(gaps, name);
    size_t length = strlen(name);

    if (item)
        return item;
    item = calloc(1, sizeof *item + length + 1);
    if (!item)
        return NULL;
    memcpy(item->name, name, length + 1);
    HASH_ADD(hh, gaps->items, name, length, item);
    if (item->hh.tbl)
        return item;
    free(item);
    return NULL;
}

static void announce(const struct pmc_gaps *gaps, const char *item, const struct pmc_error *cause)
{
    pmc_log_error(PMC_WARN, cause, "not measured", "kind", gaps->kind, "name", gaps->name, "item",
                  item, "reason", pmc_error_reason(cause));
}

static struct gap *find_or_add_gap(struct pmc_gaps *gaps, struct pmc_gap_item *item,
                                   const struct pmc_error *cause)
{
    const char *reason = pmc_error_reason(cause);
    struct gap **link, *gap;

    for (link = &item->gaps; *link; link = &(*link)->next)
        if (strcmp(pmc_error_reason(&(*link)->cause), reason) == 0)
            return *link;
    gap = calloc(1, sizeof *gap);
    if (!gap)
        return NULL;
    gap->labels = pmc_labels_new("kind", gaps->kind, "name", gaps->name, "item", item->name,
                                 "reason", reason, "job_id", gaps->job);
    *link = gap;
    gaps->count++;
    if (!gaps->quiet)
        announce(gaps, item->name, cause);
    return gap;
}

/* Frees the gaps that are neither current nor lasting, and the item if that leaves it none. */
static void remove_ended(struct pmc_gaps *gaps, struct pmc_gap_item *item)
{
    struct gap **link = &item->gaps;

    while (*link) {
        struct gap *gap = *link;

        if (gap->current || gap->lasting) {
            link = &gap->next;
            continue;
        }
        *link = gap->next;
        gaps->count--;
        pmc_labels_free(gap->labels);
        free(gap);
    }
    if (!item->gaps) {
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the table has this member
        HASH_DEL(gaps->items, item);
        free(item);
    }
}

static void end_current(struct pmc_gap_item *item)
{
    for (struct gap *gap = item->gaps; gap; gap = gap->next)
        gap->current = false;
    item->noted = NOT_NOTED;
}

static void set_current(struct pmc_gaps *gaps, const char *name, const struct pmc_error *cause,
                        bool noted)
{
    struct pmc_gap_item *item = find_or_add_item(gaps, name);
    struct gap *gap;

    if (!item)
        return;
    end_current(item);
    if (noted)
        item->noted = NOTED_NOW;
    gap = find_or_add_gap(gaps, item, cause);
    if (gap)
        gap->current = true;
    if (gap && !gap->lasting)
        gap->cause = *cause;
    remove_ended(gaps, item);
}

void pmc_gaps_set(struct pmc_gaps *gaps, const char *item, const struct pmc_error *cause)
{
    set_current(gaps, item, cause, false);
}

void pmc_gaps_set_lasting(struct pmc_gaps *gaps, const char *item, const struct pmc_error *cause)
{
    struct pmc_gap_item *found = find_or_add_item(gaps, item);
    struct gap *gap;

    if (!found)
        return;
    gap = find_or_add_gap(gaps, found, cause);
    if (gap) {
        gap->lasting = true;
        gap->cause = *cause;
    }
    remove_ended(gaps, found);
}

static void clear(struct pmc_gaps *gaps, struct pmc_gap_item *item)
{
    end_current(item);
    for (struct gap *gap = item->gaps; gap; gap = gap->next)
        gap->lasting = false;
    remove_ended(gaps, item);
}

void pmc_gaps_clear(struct pmc_gaps *gaps, const char *item)
{
    struct pmc_gap_item *found = find_item(gaps, item);

    if (found)
        clear(gaps, found);
}

void pmc_gaps_clear_all(struct pmc_gaps *gaps)
{
    struct pmc_gap_item *item, *next;

    HASH_ITER(hh, gaps->items, item, next)
    {
        clear(gaps, item);
    }
    gaps->noted = 0;
}

void pmc_gaps_note(struct pmc_gaps *gaps, const char *item, const struct pmc_error *cause)
{
    const struct pmc_gap_item *found;

    if (gaps->noted >= NOTED_LIMIT && cause->kind != PMC_LIMIT)
        item = "others";
    found = find_item(gaps, item);
    if (found && found->noted == NOTED_NOW)
        return;
    gaps->noted++;
    set_current(gaps, item, cause, true);
}

void pmc_gaps_end_round(struct pmc_gaps *gaps)
{
    struct pmc_gap_item *item, *next;

    HASH_ITER(hh, gaps->items, item, next)
    {
        if (item->noted == NOTED_NOW) {
            item->noted = NOTED_EARLIER;
        } else if (item->noted == NOTED_EARLIER) {
            end_current(item);
            remove_ended(gaps, item);
        }
    }
    gaps->noted = 0;
}

void pmc_gaps_reset(struct pmc_gaps *gaps)
{
    struct pmc_gap_item *item, *next;

    HASH_ITER(hh, gaps->items, item, next)
    {
        for (struct gap *gap = item->gaps; gap; gap = gap->next)
            if (!gap->current)
                gap->lasting = false;
        remove_ended(gaps, item);
    }
}

void pmc_gaps_announce(struct pmc_gaps *gaps)
{
    if (!gaps->quiet)
        return;
    for (const struct pmc_gap_item *item = gaps->items; item; item = item->hh.next)
        for (const struct gap *gap = item->gaps; gap; gap = gap->next)
            announce(gaps, item->name, &gap->cause);
    gaps->quiet = false;
}

void pmc_gaps_collect(const struct pmc_gaps *gaps, struct pmc_scrape *scrape)
{
    for (const struct pmc_gap_item *item = gaps->items; item; item = item->hh.next)
        for (const struct gap *gap = item->gaps; gap; gap = gap->next)
            if (gap->labels)
                scrape->count(scrape, &unavailable, gap->labels, NULL, 1);
}

static json_t *describe(const struct pmc_gaps *gaps, const char *item,
                        const struct pmc_error *cause)
{
    json_t *entry =
        json_pack("{s:s, s:o, s:o, s:s}", "kind", gaps->kind, "name", pmc_json_text(gaps->name),
                  "item", pmc_json_text(item), "reason", pmc_error_reason(cause));

    json_object_update_new(entry, pmc_error_json(cause));
    return entry;
}

void pmc_gaps_describe(const struct pmc_gaps *gaps, json_t *array)
{
    for (const struct pmc_gap_item *item = gaps->items; item; item = item->hh.next)
        for (const struct gap *gap = item->gaps; gap; gap = gap->next)
            json_array_append_new(array, describe(gaps, item->name, &gap->cause));
}

json_t *pmc_gaps_save(const struct pmc_gaps *gaps, bool lasting)
{
    json_t *saved = json_array();

    for (const struct pmc_gap_item *item = gaps->items; item; item = item->hh.next)
        for (const struct gap *gap = item->gaps; gap; gap = gap->next)
            if (gap->lasting == lasting)
                json_array_append_new(saved, describe(gaps, item->name, &gap->cause));
    return saved;
}

void pmc_gaps_restore(struct pmc_gaps *gaps, json_t *saved, bool lasting)
{
    json_t *entry;
    size_t i;

    json_array_foreach(saved, i, entry) {
        const char *item, *reason, *detail, *hint = "";
        struct pmc_error cause;

        if (json_unpack(entry, "{s:s, s:s, s:s, s?s}", "item", &item, "reason", &reason, "detail",
                        &detail, "hint", &hint) != 0)
            continue;
        pmc_error_set(&cause, pmc_reason_kind(reason), hint, "%s", detail);
        if (lasting)
            pmc_gaps_set_lasting(gaps, item, &cause);
        else
            pmc_gaps_set(gaps, item, &cause);
    }
}
