#include "saved_matches.h"

void pmc_matches_save(const struct pmc_matches *matches, const struct pmc_target *target,
                      json_t *saved)
{
    if (target) {
        const struct pmc_match *match = pmc_match_at(matches, target->cgroup);

        pmc_listed_save(&matches->listings, pmc_listed_of(target), saved);
        if (match && match->left_out && pmc_match_has_missed_counts(matches, match))
            json_object_set_new(saved, "left_out", json_true());
        return;
    }

    json_t *owners = json_array();
    const struct pmc_owner *owner;
    LIST_FOREACH(owner, &matches->short_of_room, link)
        if (pmc_match_has_missed_counts(matches, TAILQ_FIRST(&owner->left_out)))
            json_array_append_new(owners, json_pack("[I, I]", (json_int_t)owner->tenant,
                                                    (json_int_t)owner->left_out_count));
    json_object_set_new(saved, "left_out", owners);
    json_object_set_new(saved, "losses", pmc_losses_save(&matches->listings.losses));
}

static struct pmc_listed *restore_gone(struct pmc_matches *matches,
                                       struct pmc_listing_request *request)
{
    const struct pmc_cgroup_layout *layout = &request->identity.layout;
    struct pmc_error no_room;

    if (layout->roles & 1U << PMC_CONTAINER && *layout->container_id)
        pmc_container_id_restore(&matches->tree->container_ids, layout->container_id,
                                 request->tenant);
    request->patterns =
        pmc_patterns_match(&matches->patterns, request->identity.path, layout->roles);
    return pmc_listed_add(&matches->listings, request, &no_room);
}

struct pmc_target *pmc_matches_restore_target(struct pmc_matches *matches, json_t *saved)
{
    struct pmc_listing_request request;
    char path[PATH_MAX];

    matches->restored = true;
    if (!pmc_listing_request_restore(&request, path, saved))
        return NULL;
    struct pmc_match *match = pmc_match_at(matches, path);
    if (match && match->left_out) {
        match->was_refused = json_is_true(json_object_get(saved, "left_out"));
        match->copies_id = !*request.identity.layout.container_id;
        if (!pmc_match_try_to_admit(matches, match))
            return NULL;
    }

    /* A match without a listing has been removed since the tree saw it. */
    struct pmc_listed *listed = pmc_listed_find(&matches->listings, path);
    if (!listed && !(listed = restore_gone(matches, &request)))
        return NULL;
    pmc_listed_restore(&matches->listings, listed, saved);
    return listed->target;
}

/* Those that find room now have missed counts, and so had any that went meanwhile. */
static void restore_left_out(struct pmc_matches *matches, uint64_t tenant, size_t count)
{
    struct pmc_owner *owner = pmc_owner_hold(&matches->listings.owners, tenant);
    struct pmc_match *match;

    if (!owner || owner->left_out_count < count)
        pmc_loss_note(&matches->listings.losses, tenant, PMC_LOSS_ROOM, NULL);
    if (!owner)
        return;
    TAILQ_FOREACH(match, &owner->left_out, queue)
        match->was_refused = true;
    pmc_owner_release(&matches->listings.owners, owner);
}

void pmc_matches_restore(struct pmc_matches *matches, json_t *saved)
{
    json_int_t tenant, count;
    json_t *owner;
    size_t i;

    matches->restored = true;
    pmc_listings_restore(&matches->listings, saved);
    json_array_foreach(json_object_get(saved, "left_out"), i, owner)
        if (json_unpack(owner, "[I, I]", &tenant, &count) == 0)
            restore_left_out(matches, tenant, count);
}
