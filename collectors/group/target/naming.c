#include "naming.h"

#include <stdio.h>
#include <stdlib.h>

#include "pmc/text.h"

#define LONGEST_WAIT PMC_MINUTE
/* A container's link follows its cgroup within this time. A sandbox never has one. */
#define LINK_DELAY (2 * PMC_SECOND)

struct pmc_naming {
    struct pmc_listing *listing;
    struct pmc_cgroup_layout layout;
    int64_t sandbox_from; /* when it is known to be one, if its pod is; or INT64_MAX */
    int64_t deadline;
    LIST_ENTRY(pmc_naming) link;
};

const char *pmc_listing_label(const struct pmc_listing *listing, const char *name)
{
    for (const char **pair = listing->labels->pairs; *pair; pair += 2)
        if (strcmp(pair[0], name) == 0)
            return pair[1];
    return NULL;
}

static const char *or_null(const char *text)
{
    return *text ? text : NULL;
}

void pmc_naming_end(struct pmc_listing *listing)
{
    if (!listing->naming)
        return;
    LIST_REMOVE(listing->naming, link);
    free(listing->naming);
    listing->naming = NULL;
}

static void settle(struct pmc_listing *listing, struct pmc_pod_name name, bool sandbox)
{
    struct pmc_labels *labels =
        pmc_labels_new("cgroup", pmc_listing_label(listing, "cgroup"), "systemd_unit",
                       pmc_listing_label(listing, "systemd_unit"), "container_id",
                       pmc_listing_label(listing, "container_id"), "pod_uid",
                       pmc_listing_label(listing, "pod_uid"), "slurm_job_id",
                       pmc_listing_label(listing, "slurm_job_id"), "namespace", name.namespace,
                       "pod", name.pod, "container", name.container);

    if (labels) {
        pmc_labels_free(listing->labels);
        listing->labels = labels;
    }
    listing->sandbox = sandbox;
    pmc_naming_end(listing);
}

/* Returns when to try again, or INT64_MAX once it has its labels for good. */
static int64_t try_names(struct pmc_naming *naming, const struct pmc_pod_names *names, int64_t now)
{
    struct pmc_pod_name name;
    bool has_pod = pmc_pod_names_find(names, &naming->layout, &name);
    bool is_whole = has_pod && (name.container || !*naming->layout.container_id);
    bool is_sandbox = has_pod && !is_whole && now >= naming->sandbox_from;

    if (is_whole || is_sandbox || now >= naming->deadline) {
        settle(naming->listing, name, is_sandbox);
        return INT64_MAX;
    }
    return now < naming->sandbox_from ? PMC_MIN(naming->sandbox_from, naming->deadline)
                                      : naming->deadline;
}

bool pmc_naming_begin(struct pmc_namings *waiting, const struct pmc_pod_names *names,
                      struct pmc_listing *listing, const struct pmc_cgroup_identity *identity)
{
    const struct pmc_cgroup_layout *layout = &identity->layout;
    int64_t now = pmc_now();

    listing->labels =
        pmc_labels_new("cgroup", identity->path, "systemd_unit", or_null(layout->systemd_unit),
                       "container_id", or_null(layout->container_id), "pod_uid",
                       or_null(layout->pod_uid), "slurm_job_id", or_null(layout->slurm_job_id));
    if (!listing->labels || !names->host->container_logs || !*layout->pod_uid)
        return listing->labels != NULL;

    struct pmc_naming *naming = malloc(sizeof *naming);
    if (!naming)
        return false;
    *naming = (struct pmc_naming){listing, *layout, INT64_MAX, .deadline = now + LONGEST_WAIT};
    if (identity->may_be_sandbox)
        naming->sandbox_from = identity->is_young ? now + LINK_DELAY : now;
    listing->naming = naming;
    LIST_INSERT_HEAD(waiting, naming, link);
    try_names(naming, names, now);
    return true;
}

int64_t pmc_namings_review(struct pmc_namings *waiting, const struct pmc_pod_names *names)
{
    int64_t now = pmc_now(), soonest = INT64_MAX;
    struct pmc_naming *naming, *next;

    for (naming = LIST_FIRST(waiting); naming; naming = next) {
        next = LIST_NEXT(naming, link);
        int64_t again = try_names(naming, names, now);
        soonest = PMC_MIN(soonest, again);
    }
    return soonest;
}

static json_t *save_label(const struct pmc_listing *listing, const char *name)
{
    const char *value = pmc_listing_label(listing, name);

    return value ? pmc_json_text(value) : json_null();
}

void pmc_naming_save(const struct pmc_pod_names *names, const struct pmc_listing *listing,
                     json_t *saved)
{
    if (names->host->container_logs && !listing->naming && pmc_listing_label(listing, "pod_uid"))
        json_object_set_new(saved, "names",
                            json_pack("[o, o, o, b]", save_label(listing, "namespace"),
                                      save_label(listing, "pod"), save_label(listing, "container"),
                                      listing->sandbox));
}

void pmc_naming_restore(const struct pmc_pod_names *names, struct pmc_listing *listing,
                        json_t *saved)
{
    json_t *list = json_object_get(saved, "names");
    struct pmc_pod_name name = {json_string_value(json_array_get(list, 0)),
                                json_string_value(json_array_get(list, 1)),
                                json_string_value(json_array_get(list, 2))};

    if (list && names->host->container_logs)
        settle(listing, name, json_is_true(json_array_get(list, 3)));
}
