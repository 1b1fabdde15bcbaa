#include "listings.h"

#include <stdlib.h>

#include "collectors/group/core/saved_path.h"

/* A tenant chooses its names, so it pays for one more series for each so many bytes of labels. */
enum { LABEL_BYTES_PER_SERIES = 256 };

void pmc_listings_init(struct pmc_listings *listings, struct pmc_group *group)
{
    *listings = (struct pmc_listings){.group = group, .owners.group = group, .losses.group = group};
    TAILQ_INIT(&listings->gone);
}

struct pmc_listed *pmc_listed_find(const struct pmc_listings *listings, const char *path)
{
    struct pmc_listed *listed;

    HASH_FIND_STR(listings->by_path, path, listed);
    return listed;
}

void pmc_listings_count_patterns(struct pmc_listings *listings, uint64_t patterns, int change)
{
    for (uint64_t bits = patterns; bits; bits &= bits - 1)
        listings->by_pattern[__builtin_ctzll(bits)] += change;
}

static struct pmc_owner_usage usage_of(const struct pmc_listed *listed)
{
    return (struct pmc_owner_usage){.cgroups = 1, .series = listed->series};
}

/* Safe on one that is half made. The group frees the target itself when it ends. */
static void free_listed(struct pmc_listings *listings, struct pmc_listed *listed)
{
    if (listed->hh.tbl)
        HASH_DEL(listings->by_path, listed); // NOLINT(clang-analyzer-core.NullDereference)
    if (listed->by_pod.tbl)
        HASH_DELETE(by_pod, *listed->pods, listed); // NOLINT(clang-analyzer-core.NullDereference)
    pmc_listed_set_gone(listings, listed, 0);
    pmc_listings_count_patterns(listings, listed->patterns, -1);
    pmc_loss_release(listed->loss);
    pmc_naming_end(&listed->listing);
    pmc_labels_free(listed->listing.labels);
    pmc_owner_give_back(&listings->owners, listed->owner, usage_of(listed));
    pmc_owner_release(&listings->owners, listed->owner);
    free(listed);
}

void pmc_listed_drop(struct pmc_listings *listings, struct pmc_listed *listed)
{
    if (listed->target)
        pmc_target_free(listed->target);
    free_listed(listings, listed);
    listings->freed_room = true;
}

void pmc_listings_clear(struct pmc_listings *listings)
{
    while (listings->by_path)
        free_listed(listings, listings->by_path); // NOLINT(clang-analyzer-unix.Malloc)
    pmc_losses_clear(&listings->losses);
}

static long series_for(const struct pmc_group *group, const struct pmc_listing_request *request)
{
    const struct pmc_cgroup_identity *identity = &request->identity;
    size_t series = group->plan.series_each + 1; /* with its start time */
    size_t bytes = strlen(identity->path) + strlen(identity->layout.systemd_unit);

    return (long)(request->tenant ? series * (1 + bytes / LABEL_BYTES_PER_SERIES) : series);
}

static struct pmc_listed *new_listed(struct pmc_listings *listings,
                                     const struct pmc_listing_request *request,
                                     struct pmc_error *error)
{
    struct pmc_owner_usage usage = {.cgroups = 1, .series = series_for(listings->group, request)};
    struct pmc_owner *owner = pmc_owner_hold(&listings->owners, request->tenant);
    size_t size = strlen(request->identity.path) + 1;

    pmc_fail_memory(error);
    if (!owner)
        return NULL;
    if (pmc_owner_take(&listings->owners, owner, usage, error)) {
        struct pmc_listed *listed = malloc(sizeof *listed + size);

        if (listed) {
            *listed = (struct pmc_listed){.owner = owner, .series = usage.series};
            memcpy(listed->path, request->identity.path, size);
            return listed;
        }
        pmc_owner_give_back(&listings->owners, owner, usage);
    }
    pmc_owner_release(&listings->owners, owner);
    return NULL;
}

/* Where a pod's containers lie outside its own cgroup, its zero would be taken for idleness. */
static void add_pod(struct pmc_listings *listings, struct pmc_listed *added,
                    const struct pmc_cgroup_layout *layout)
{
    size_t length = strlen(layout->pod_uid);
    struct pmc_listed *own, *displaced;

    memcpy(added->pod_uid, layout->pod_uid, length + 1);
    added->pods = layout->displaced ? &listings->displaced_pods : &listings->own_pods;
    HASH_ADD(by_pod, *added->pods, pod_uid, length, added);

    HASH_FIND(by_pod, listings->own_pods, layout->pod_uid, length, own);
    HASH_FIND(by_pod, listings->displaced_pods, layout->pod_uid, length, displaced);
    if (own && displaced)
        own->target->fault = PMC_UNSUPPORTED;
}

struct pmc_listed *pmc_listed_add(struct pmc_listings *listings,
                                  const struct pmc_listing_request *request,
                                  struct pmc_error *error)
{
    const struct pmc_cgroup_layout *layout = &request->identity.layout;
    struct pmc_group *group = listings->group;
    struct pmc_listed *listed = new_listed(listings, request, error);

    if (!listed)
        return NULL;
    listed->trusted = request->trusted;
    listed->patterns = request->patterns;
    pmc_listings_count_patterns(listings, listed->patterns, +1);

    HASH_ADD_KEYPTR(hh, listings->by_path, listed->path, strlen(listed->path), listed);
    if (listed->hh.tbl && pmc_naming_begin(&listings->unnamed, &group->module->pod_names,
                                           &listed->listing, &request->identity))
        listed->target = pmc_target_new(group, listed->path, error);
    if (!listed->target) {
        free_listed(listings, listed);
        return NULL;
    }
    listed->target->listing = &listed->listing;
    if (layout->roles & 1U << PMC_POD && *layout->pod_uid)
        add_pod(listings, listed, layout);
    return listed;
}

void pmc_listed_set_gone(struct pmc_listings *listings, struct pmc_listed *listed, int64_t gone)
{
    if (listed->listing.gone)
        TAILQ_REMOVE(&listings->gone, listed, link);
    listed->listing.gone = gone;
    if (gone)
        TAILQ_INSERT_TAIL(&listings->gone, listed, link);
}

void pmc_listed_mark(struct pmc_listed *listed, struct pmc_loss *loss)
{
    pmc_loss_hold(loss);
    pmc_loss_release(listed->loss);
    listed->loss = loss;
    if (loss)
        listed->target->fault = PMC_LOST;
}

int64_t pmc_listings_expire(struct pmc_listings *listings)
{
    struct pmc_listed *oldest;

    while ((oldest = TAILQ_FIRST(&listings->gone))) {
        int64_t due = oldest->listing.gone + PMC_LINGER; // NOLINT(clang-analyzer-unix.Malloc)

        if (due > pmc_now())
            return due;
        if (oldest->matches)
            break; /* until its last counts have come, which calls this again */
        pmc_listed_drop(listings, oldest);
    }
    return INT64_MAX;
}

void pmc_listed_save(const struct pmc_listings *listings, const struct pmc_listed *listed,
                     json_t *saved)
{
    const struct pmc_listing *listing = &listed->listing;

    json_object_set_new(saved, "path", pmc_path_save(listed->path));
    if (listing->gone)
        json_object_set_new(saved, "gone", json_integer(listing->gone));
    if (listing->nested)
        json_object_set_new(saved, "nested", json_true());
    if (listed->trusted < strlen(listed->path))
        json_object_set_new(saved, "tenant",
                            json_pack("[I, I, b]", (json_int_t)listed->owner->tenant,
                                      (json_int_t)listed->trusted,
                                      pmc_listing_label(listing, "container_id") != NULL));
    if (listed->loss)
        json_object_set_new(saved, "loss", pmc_loss_save(listed->loss));
    pmc_naming_save(&listings->group->module->pod_names, listing, saved);
}

bool pmc_listing_request_restore(struct pmc_listing_request *request, char path[PATH_MAX],
                                 json_t *saved)
{
    json_int_t tenant = 0, trusted = PATH_MAX;
    int keeps_id = true;

    pmc_path_restore(json_object_get(saved, "path"), path);
    json_unpack(json_object_get(saved, "tenant"), "[I, I, b]", &tenant, &trusted, &keeps_id);
    *request =
        (struct pmc_listing_request){.identity.path = path, .tenant = tenant, .trusted = trusted};
    if (path[0] != '/')
        return false;
    pmc_cgroup_layout_read(path, request->trusted, &request->identity.layout);
    if (!keeps_id)
        request->identity.layout.container_id[0] = '\0';
    return true;
}

void pmc_listed_restore(struct pmc_listings *listings, struct pmc_listed *listed, json_t *saved)
{
    int64_t gone = json_integer_value(json_object_get(saved, "gone")), now = pmc_now();

    if (!listed->matches) {
        pmc_listed_set_gone(listings, listed, gone > 0 ? PMC_MIN(gone, now) : now);
        listed->listing.nested = json_is_true(json_object_get(saved, "nested"));
    }
    struct pmc_loss *loss = pmc_loss_restore(&listings->losses, json_object_get(saved, "loss"));
    if (loss)
        pmc_listed_mark(listed, loss);
    pmc_naming_restore(&listings->group->module->pod_names, &listed->listing, saved);
}

static int compare_gone(const struct pmc_listed *first, const struct pmc_listed *second)
{
    return (first->listing.gone > second->listing.gone) -
           (first->listing.gone < second->listing.gone);
}

void pmc_listings_restore(struct pmc_listings *listings, json_t *saved)
{
    json_t *loss;
    size_t i;

    json_array_foreach(json_object_get(saved, "losses"), i, loss)
        pmc_loss_restore(&listings->losses, loss);
    HASH_SORT(listings->by_path, compare_gone); // NOLINT(clang-analyzer-core.NullDereference)
    for (struct pmc_listed *listed = listings->by_path; listed; listed = listed->hh.next)
        pmc_listed_set_gone(listings, listed, listed->listing.gone);
}
