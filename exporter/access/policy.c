#include <string.h>

#include "access.h"
#include "pmc/cgroup.h"

static bool is_unenforced(const struct pmc_access *access, bool local)
{
    return local && !access->enforcing;
}

static struct pmc_rights rights_of(const struct pmc_access *access, const char *job, bool local)
{
    const struct pmc_grant *grant = pmc_grant_find(access, job);

    if (is_unenforced(access, local))
        return (struct pmc_rights){.cpu = PMC_CPU_SYSTEM, .mmr = PMC_MMR_ALL};
    return grant ? grant->rights : (struct pmc_rights){0};
}

bool pmc_access_check_name(const struct pmc_access *access, const char *job, const char *name,
                           bool local, struct pmc_error *error)
{
    /* A name with no dot can never be one that a job is entitled to. */
    if (!job || (is_unenforced(access, local) && !strchr(name, '.')))
        return true;
    if (!pmc_name_check_owner(name, job, error)) {
        error->kind = PMC_FORBIDDEN;
        return false;
    }
    /* Ids may hold dots: "42.1.cache" belongs to the job 42.1, if there is one, and not to 42. */
    for (const char *dot = name + strlen(job); (dot = strchr(dot + 1, '.'));) {
        char longer[PMC_NAME_SIZE] = "";

        memcpy(longer, name, dot - name);
        if (pmc_grant_find(access, longer))
            return pmc_fail(error, PMC_FORBIDDEN, "use no further dot after your id",
                            "the name %s is kept for another job", name);
    }
    return true;
}

static bool refuse_level(const struct pmc_object *object, const char *field, const char *needed,
                         const char *held, struct pmc_error *error)
{
    pmc_error_set(error, PMC_FORBIDDEN, NULL, "%s needs %s: %s, and job %s has %s: %s",
                  object->needs.why ? object->needs.why : "this", field, needed, object->job, field,
                  held);
    pmc_error_hint(error, "ask an admin for a grant with %s: %s", field, needed);
    return false;
}

bool pmc_access_check_kind(const struct pmc_access *access, const struct pmc_object *object,
                           bool local, struct pmc_error *error)
{
    struct pmc_rights rights = rights_of(access, object->job, local);
    const char *field = object->kind->uses_pmu ? "cpu" : "mmr";

    if (object->kind->uses_pmu ? rights.cpu != PMC_CPU_NONE : rights.mmr != PMC_MMR_NONE)
        return true;
    pmc_error_set(error, PMC_FORBIDDEN, NULL, "job %s has %s: none, and may arm no %s", object->job,
                  field, object->kind->name);
    pmc_error_hint(error, "ask an admin for a grant with a higher %s level", field);
    return false;
}

bool pmc_access_check(const struct pmc_access *access, const struct pmc_object *object, bool local,
                      struct pmc_error *error)
{
    const struct pmc_needs *needs = &object->needs;
    struct pmc_rights rights = rights_of(access, object->job, local);

    if (!pmc_access_check_name(access, object->job, object->name, local, error))
        return false;
    if (needs->cpu == PMC_CPU_ADMIN)
        return pmc_fail(error, PMC_FORBIDDEN, "ask an admin to arm it", "%s is the admin's alone",
                        needs->why ? needs->why : "this");
    if (needs->mmr > rights.mmr)
        return refuse_level(object, "mmr", pmc_mmr_levels[needs->mmr], pmc_mmr_levels[rights.mmr],
                            error);
    if (needs->cpu > rights.cpu) {
        refuse_level(object, "cpu", pmc_cpu_levels[needs->cpu], pmc_cpu_levels[rights.cpu], error);
        if (rights.cpu == PMC_CPU_JOB)
            pmc_error_hint(error, "count core and software events in the cgroup %s, or %s",
                           rights.cgroup, error->hint);
        return false;
    }
    if (needs->cpu == PMC_CPU_JOB && rights.cpu == PMC_CPU_JOB &&
        !(needs->cgroup && pmc_cgroup_within(needs->cgroup, rights.cgroup))) {
        pmc_error_set(error, PMC_FORBIDDEN, NULL, "the target lies outside job %s", object->job);
        pmc_error_hint(error, "choose a cgroup or a process within %s", rights.cgroup);
        return pmc_fail_within(error, needs->pid ? "pid" : "cgroup");
    }
    return true;
}

enum pmc_mmr_level pmc_access_mmr_level(const struct pmc_access *access, const char *job,
                                        bool local, bool writing)
{
    /* Lifting enforcement opens no write, and takes none from a grant that has them. */
    struct pmc_rights rights = rights_of(access, job, local && !writing);

    return writing && !rights.write ? PMC_MMR_NONE : rights.mmr;
}

bool pmc_access_check_entry(const struct pmc_access *access, const struct pmc_entry *entry,
                            struct pmc_error *error)
{
    const struct pmc_object *object = entry->object;
    const struct pmc_grant *grant;

    if (!object->job || object->from_config || entry->admin_override)
        return true;
    grant = pmc_grant_find(access, object->job);
    if (!grant && access->enforcing)
        return pmc_fail(error, PMC_FORBIDDEN, NULL, "job %s has no grant", object->job);
    return pmc_access_check(access, object, !grant || grant->uid >= 0, error);
}

static void prune_entry(struct pmc_access *access, struct pmc_entry *entry, bool revoked)
{
    struct pmc_error error;

    /* Only one that is counting is sure to know what it needs. */
    if (entry->admin_override && entry->open && entry->object->phase != PMC_PHASE_FINISHED &&
        pmc_access_check(access, entry->object, false, &error)) {
        entry->admin_override = false;
        pmc_entry_changed(entry);
    }
    if (revoked && !entry->object->from_config)
        pmc_registry_drop(entry, "its grant ended");
    else if (!pmc_access_check_entry(access, entry, &error))
        pmc_registry_drop(entry, error.detail);
}

void pmc_access_prune(struct pmc_access *access)
{
    pmc_lists_foreach(list, access->registry)
        pmc_entries_foreach(entry, list)
            prune_entry(access, entry, false);
}

void pmc_access_prune_job(struct pmc_access *access, const char *job, bool revoked)
{
    /* A grant for 42.1 also takes names from the job 42. */
    for (size_t length = strlen(job); length > 0; length--) {
        bool whole_id = job[length] == '\0';
        struct pmc_job *owner = NULL;

        if (whole_id || job[length] == '.')
            HASH_FIND(hh, access->registry->jobs, job, length, owner);
        for (struct pmc_entry *entry = owner ? TAILQ_FIRST(&owner->entries) : NULL, *next; entry;
             entry = next) {
            next = TAILQ_NEXT(entry, job_link);
            if (entry->listed)
                prune_entry(access, entry, revoked && whole_id);
        }
    }
}
