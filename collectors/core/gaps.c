#include "pmc/gaps.h"

#include <stdlib.h>
#include <string.h>

#include "pmc/log.h"
#include "pmc/text.h"

struct pmc_gap {
    struct pmc_gap *next;
    struct pmc_labels *labels;
    struct pmc_error cause;
    char item[];
};

static const struct pmc_family unavailable = {
    "pmc_unavailable", PMC_GAUGE, "1 for each thing that was asked for and is not measured."};

static struct pmc_gap **find(struct pmc_gaps *gaps, const char *item)
{
    struct pmc_gap **link = &gaps->first;

    while (*link && strcmp((*link)->item, item) != 0)
        link = &(*link)->next;
    return link;
}

static void announce(const struct pmc_gaps *gaps, const struct pmc_gap *gap)
{
    pmc_log_error(PMC_WARN, &gap->cause, "not measured", "kind", gaps->kind, "name", gaps->name,
                  "item", gap->item, "reason", pmc_error_reason(&gap->cause));
}

void pmc_gaps_set(struct pmc_gaps *gaps, const char *item, const struct pmc_error *cause)
{
    struct pmc_gap **link = find(gaps, item), *gap = *link;
    bool known = gap && gap->cause.kind == cause->kind;

    if (!gap) {
        gap = *link = calloc(1, sizeof *gap + strlen(item) + 1);
        if (!gap)
            return;
        memcpy(gap->item, item, strlen(item) + 1);
        gaps->count++;
    }
    gap->cause = *cause;
    if (known)
        return;
    pmc_labels_free(gap->labels);
    gap->labels = pmc_labels_new("kind", gaps->kind, "name", gaps->name, "item", item, "reason",
                                 pmc_error_reason(cause), "job_id", gaps->job);
    if (!gaps->quiet)
        announce(gaps, gap);
}

static void drop(struct pmc_gaps *gaps, struct pmc_gap **link)
{
    struct pmc_gap *gap = *link;

    *link = gap->next;
    gaps->count--;
    pmc_labels_free(gap->labels);
    free(gap);
}

void pmc_gaps_clear(struct pmc_gaps *gaps, const char *item)
{
    struct pmc_gap **link = find(gaps, item);

    if (*link)
        drop(gaps, link);
}

void pmc_gaps_clear_all(struct pmc_gaps *gaps)
{
    while (gaps->first)
        drop(gaps, &gaps->first);
}

void pmc_gaps_announce(struct pmc_gaps *gaps)
{
    for (const struct pmc_gap *gap = gaps->first; gap && gaps->quiet; gap = gap->next)
        announce(gaps, gap);
    gaps->quiet = false;
}

void pmc_gaps_collect(const struct pmc_gaps *gaps, struct pmc_scrape *scrape)
{
    for (const struct pmc_gap *gap = gaps->first; gap; gap = gap->next)
        if (gap->labels)
            scrape->count(scrape, &unavailable, gap->labels, NULL, 1);
}

void pmc_gaps_describe(const struct pmc_gaps *gaps, json_t *array)
{
    for (const struct pmc_gap *gap = gaps->first; gap; gap = gap->next) {
        json_t *entry =
            json_pack("{s:s, s:o, s:o, s:s}", "kind", gaps->kind, "name", pmc_json_text(gaps->name),
                      "item", pmc_json_text(gap->item), "reason", pmc_error_reason(&gap->cause));

        json_object_update_new(entry, pmc_error_json(&gap->cause));
        json_array_append_new(array, entry);
    }
}
