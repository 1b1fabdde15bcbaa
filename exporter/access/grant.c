#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "access.h"
#include "pmc/cgroup.h"
#include "pmc/duration.h"

#define RIGHT(member, kind)                                                                        \
    .name = #member, .type = PMC_FIELD_##kind, .offset = offsetof(struct pmc_grant, rights.member)

const char *const pmc_cpu_levels[] = {"none", "job", "system", NULL};
const char *const pmc_mmr_levels[] = {"none", "nic", "local", "all", NULL};

const struct pmc_field pmc_grant_fields[] = {
    {PMC_FIELD(struct pmc_grant, uid, INTEGER), .max = UINT32_MAX - 1,
     .help = "The user who holds the grant on the control socket."},
    {RIGHT(cgroup, CGROUP), .help = "The job's cgroup, which need not exist yet."},
    {RIGHT(cpu, CHOICE), .choices = pmc_cpu_levels,
     .help = "What it may count. The default is job with a cgroup, and none without."},
    {RIGHT(mmr, CHOICE), .choices = pmc_mmr_levels, .fallback = "\"none\"",
     .help = "Which registers it may reach."},
    {RIGHT(write, BOOL), .fallback = "false", .help = "Whether it may write those registers."},
    {PMC_FIELD(struct pmc_grant, cpus, INTEGER), .min = 1, .max = PMC_MAX_CPUS,
     .help = "How many CPUs the job has here, for its report. The default is its cgroup's cpuset."},
    {PMC_FIELD(struct pmc_grant, ttl, DURATION), .min = 1, .help = "How long until it is revoked."},
    {PMC_FIELD(struct pmc_grant, token, BOOL), .fallback = "false",
     .help = "Whether to make a bearer token, which is shown once."},
    {0},
};

/* Looking up a name could make the loop wait for a directory server. */
static bool explain_uid(struct pmc_error *error)
{
    if (strcmp(error->field, "uid") == 0)
        pmc_error_hint(error, "give the user's number, as `id -u NAME` prints it; pmcctl grant "
                              "--uid also takes a name");
    return false;
}

static bool parse(struct pmc_grant *grant, const char *job, json_t *given, struct pmc_error *error)
{
    if (!pmc_name_check(job, error))
        return false;
    if (strncmp(job, PMC_UID_JOB_PREFIX, strlen(PMC_UID_JOB_PREFIX)) == 0)
        return pmc_fail(error, PMC_INVALID, "choose another id",
                        "ids that start with " PMC_UID_JOB_PREFIX " stand for users with no grant");
    grant->filled = pmc_spec_parse(pmc_grant_fields, given, grant, error);
    if (!grant->filled)
        return explain_uid(error);

    if (!json_object_get(grant->filled, "cpu")) {
        grant->rights.cpu = grant->rights.cgroup ? PMC_CPU_JOB : PMC_CPU_NONE;
        json_object_set_new(grant->filled, "cpu", json_string(pmc_cpu_levels[grant->rights.cpu]));
    }
    if (grant->rights.cpu == PMC_CPU_JOB && !grant->rights.cgroup)
        return pmc_fail_field(error, "cgroup", "this field is required when cpu is job",
                              "name the job's cgroup; it need not exist yet");
    return true;
}

struct pmc_grant *pmc_grant_new(struct pmc_access *access, const char *job, json_t *given,
                                struct pmc_error *error)
{
    struct pmc_grant *grant = malloc(sizeof *grant);

    if (!grant) {
        pmc_fail_memory(error);
        return NULL;
    }
    *grant = (struct pmc_grant){.access = access, .uid = -1};
    if (!parse(grant, job, given, error)) {
        pmc_grant_free(grant);
        return NULL;
    }
    snprintf(grant->job, sizeof grant->job, "%s", job);
    grant->expires = grant->ttl ? pmc_now() + grant->ttl : 0;
    return grant;
}

void pmc_grant_free(struct pmc_grant *grant)
{
    if (!grant)
        return;
    pmc_loop_schedule(grant->access->registry->host->loop, &grant->end, 0);
    pmc_loop_schedule(grant->access->registry->host->loop, &grant->pause, 0);
    json_decref(grant->filled);
    free(grant);
}

struct pmc_grant *pmc_grant_find(const struct pmc_access *access, const char *job)
{
    struct pmc_grant *grant;

    HASH_FIND_STR(access->grants, job, grant);
    return grant;
}

static struct pmc_rights overlap(const struct pmc_rights *a, const struct pmc_rights *b)
{
    struct pmc_rights both = {PMC_MIN(a->cpu, b->cpu), PMC_MIN(a->mmr, b->mmr), b->cgroup,
                              a->write && b->write};

    if (a->cpu != PMC_CPU_JOB || both.cpu != PMC_CPU_JOB)
        return both;
    if (b->cpu != PMC_CPU_JOB || pmc_cgroup_within(a->cgroup, b->cgroup))
        both.cgroup = a->cgroup;
    else if (!pmc_cgroup_within(b->cgroup, a->cgroup))
        both.cpu = PMC_CPU_NONE;
    return both;
}

struct pmc_grant *pmc_grant_overlap(const struct pmc_grant *grant, const struct pmc_grant *old)
{
    struct pmc_rights rights = overlap(&grant->rights, &old->rights);
    bool sooner = grant->expires && (!old->expires || grant->expires < old->expires);
    const struct pmc_grant *briefer = sooner ? grant : old;
    json_t *fields = json_pack("{s:O*, s:s*, s:s, s:s, s:b, s:O*, s:O*, s:b}", "uid",
                               grant->uid == old->uid ? json_object_get(old->filled, "uid") : NULL,
                               "cgroup", rights.cgroup, "cpu", pmc_cpu_levels[rights.cpu], "mmr",
                               pmc_mmr_levels[rights.mmr], "write", rights.write, "cpus",
                               json_object_get(old->filled, "cpus"), "ttl",
                               json_object_get(briefer->filled, "ttl"), "token",
                               pmc_digest_equal(&grant->token_digest, &old->token_digest));
    struct pmc_grant *both = NULL;
    struct pmc_error ignored;

    if (sooner || !json_equal(fields, old->filled))
        both = pmc_grant_new(old->access, old->job, fields, &ignored);
    if (both && both->token)
        both->token_digest = old->token_digest;
    if (both) {
        both->expires = briefer->expires;
        both->paused_until = old->paused_until;
    }
    json_decref(fields);
    return both;
}

json_t *pmc_grant_json(const struct pmc_grant *grant)
{
    json_t *shown = json_pack("{s:s}", "job", grant->job);

    json_object_update(shown, grant->filled);
    json_object_set_new(shown, "expires_in_seconds",
                        pmc_timer_json(&(struct pmc_timer){.due = grant->expires}));
    return shown;
}
