/* The grants in force, and what follows for a job when its grant changes. */
#include <string.h>

#include "access.h"
#include "pmc/log.h"

static void expire(void *data)
{
    struct pmc_grant *grant = data;

    pmc_audit("caller", "daemon", "action", "revoke", "job", grant->job, "why", "its ttl ended");
    pmc_grant_replace(grant, NULL);
}

static void resume(void *data)
{
    struct pmc_grant *grant = data;

    pmc_log(PMC_INFO, "resumed", "job", grant->job, "why", "the pause's ttl ended");
    pmc_grant_pause(grant, 0);
}

void pmc_grant_pause(struct pmc_grant *grant, int64_t due)
{
    struct pmc_registry *registry = grant->access->registry;
    const struct pmc_job *job = pmc_registry_job(registry, grant->job);
    struct pmc_entry *entry;

    grant->paused_until = due;
    pmc_loop_schedule(registry->host->loop, &grant->pause, due);
    if (!job)
        return;
    TAILQ_FOREACH(entry, &job->entries, job_link)
        if (entry->listed)
            pmc_entry_apply_state(entry);
}

static bool add(struct pmc_grant *grant)
{
    HASH_ADD_STR(grant->access->grants, job, grant);
    if (!grant->hh.tbl)
        return false;
    grant->end = (struct pmc_timer){.fire = expire, .data = grant};
    grant->pause = (struct pmc_timer){.fire = resume, .data = grant};
    pmc_loop_schedule(grant->access->registry->host->loop, &grant->end, grant->expires);
    return true;
}

bool pmc_grant_replace(struct pmc_grant *out, struct pmc_grant *in)
{
    const struct pmc_grant *either = in ? in : out;
    struct pmc_access *access = either->access;

    if (in && !add(in)) {
        pmc_grant_free(in);
        return false;
    }
    if (out)
        HASH_DEL(access->grants, out);
    if (access->grant_changed)
        access->grant_changed(access->grant_changed_data, either->job, in);
    pmc_registry_changed(access->registry, PMC_GRANTS, either->job);
    pmc_access_prune_job(access, either->job, !in);
    pmc_grant_pause(in ? in : out, in ? in->paused_until : 0);
    pmc_nics_permit(access->nics, either->job, in ? in->rights.mmr : PMC_MMR_NONE);
    pmc_grant_free(out);
    return true;
}

void pmc_grants_clear(struct pmc_access *access)
{
    struct pmc_grant *grant = access->grants, *next;

    HASH_CLEAR(hh, access->grants);
    for (; grant; grant = next) {
        next = grant->hh.next;
        pmc_grant_free(grant);
    }
}

void pmc_access_sync_drivers(const struct pmc_access *access)
{
    pmc_grants_foreach(grant, access)
        pmc_nics_permit(access->nics, grant->job, grant->rights.mmr);
    if (!access->enforcing)
        pmc_nics_stop_enforcing(access->nics);
}
