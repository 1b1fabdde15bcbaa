#include "match_gaps.h"

#include <stdio.h>

enum { MOST_NAMED_OWNERS = 8 };

static void note_left_out(const struct pmc_matches *matches, const struct pmc_owner *owner,
                          bool may_name)
{
    const struct pmc_match *first = TAILQ_FIRST(&owner->left_out);
    const struct pmc_error *why = owner->why_left_out;
    char item[PMC_ITEM_SIZE] = "cgroups";
    struct pmc_error cause;

    if (owner->tenant && may_name)
        pmc_tenant_name(matches->tree, owner->tenant, item);
    else if (owner->tenant)
        snprintf(item, sizeof item, "tenants");
    pmc_error_set(&cause, PMC_LIMIT, why ? why->hint : "free some memory",
                  "%zu cgroups are left out, such as %.200s: %s", owner->left_out_count,
                  first->subscription.node->path, why ? why->detail : "out of memory");
    pmc_gaps_note(&matches->group->object->gaps, item, &cause);
}

void pmc_matches_set_gaps(struct pmc_matches *matches)
{
    const struct pmc_error *no_names = &matches->group->module->pod_names.trouble;
    struct pmc_gaps *gaps = &matches->group->object->gaps;
    const struct pmc_owner *owner;
    struct pmc_error cause;
    size_t named = 0;

    for (size_t i = 0; i < matches->patterns.count; i++) {
        if (matches->listings.by_pattern[i])
            continue;
        pmc_pattern_unmatched(matches->patterns.items[i].text, &cause);
        pmc_gaps_note(gaps, matches->patterns.items[i].text, &cause);
    }
    LIST_FOREACH(owner, &matches->short_of_room, link)
        if (!owner->tenant || named++ <= MOST_NAMED_OWNERS)
            note_left_out(matches, owner, named <= MOST_NAMED_OWNERS);
    matches->trouble = matches->tree->trouble.kind;
    if (matches->trouble)
        pmc_gaps_note(gaps, "hierarchy", &matches->tree->trouble);
    if (no_names->kind)
        pmc_gaps_note(gaps, "names", no_names);
    pmc_gaps_end_round(gaps);
    matches->changed = false;
}
