#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "access.h"

/* How many grants name this user, and the last of them. */
static size_t grants_of(const struct pmc_access *access, uid_t uid, const struct pmc_grant **last)
{
    size_t count = 0;

    pmc_grants_foreach(grant, access) {
        if (grant->uid == uid) {
            *last = grant;
            count++;
        }
    }
    return count;
}

void pmc_caller_from_uid(const struct pmc_access *access, uid_t uid, pid_t pid,
                         struct pmc_caller *caller)
{
    const struct pmc_grant *grant;

    *caller = (struct pmc_caller){.local = true, .uid = uid};
    snprintf(caller->name, sizeof caller->name, "uid:%u,pid:%d", uid, pid);
    if (!access->enforcing)
        snprintf(caller->job, sizeof caller->job, PMC_UID_JOB_PREFIX "%u", uid);

    if (uid == 0 || uid == geteuid())
        caller->role = PMC_ROLE_ADMIN;
    else if (!access->enforcing || grants_of(access, uid, &grant) > 0)
        caller->role = PMC_ROLE_JOB;
}

bool pmc_caller_from_token(const struct pmc_access *access, const char *token, const char *peer,
                           struct pmc_caller *caller, struct pmc_error *error)
{
    struct pmc_digest digest = pmc_digest_of(token);

    if (pmc_digest_equal(&access->admin_token, &digest)) {
        *caller = (struct pmc_caller){.role = PMC_ROLE_ADMIN};
        snprintf(caller->name, sizeof caller->name, "token:admin,from:%s", peer);
        return true;
    }
    pmc_grants_foreach(grant, access) {
        if (grant->token && pmc_digest_equal(&digest, &grant->token_digest)) {
            *caller = (struct pmc_caller){.role = PMC_ROLE_JOB};
            memcpy(caller->job, grant->job, sizeof caller->job);
            snprintf(caller->name, sizeof caller->name, "token:job:%s,from:%s", grant->job, peer);
            return true;
        }
    }
    return pmc_fail(error, PMC_UNAUTHENTICATED,
                    "send the token in --control.token-file, or that of a grant that has not ended",
                    "the bearer token is not known");
}

bool pmc_caller_holds(const struct pmc_access *access, const struct pmc_caller *caller,
                      const char *job)
{
    const struct pmc_grant *grant;

    if (caller->role != PMC_ROLE_JOB || !job)
        return caller->role == PMC_ROLE_ADMIN;
    if (strcmp(caller->job, job) == 0)
        return true;
    grant = caller->local ? pmc_grant_find(access, job) : NULL;
    return grant && grant->uid == caller->uid;
}

bool pmc_caller_has_registers(const struct pmc_access *access, const struct pmc_caller *caller)
{
    if (caller->role == PMC_ROLE_ADMIN || (caller->local && !access->enforcing))
        return true;
    pmc_grants_foreach(grant, access)
        if (grant->rights.mmr != PMC_MMR_NONE &&
            (caller->local ? grant->uid == caller->uid : strcmp(grant->job, caller->job) == 0))
            return true;
    return false;
}

const char *pmc_caller_job(const struct pmc_access *access, const struct pmc_caller *caller,
                           const char *wanted, struct pmc_error *error)
{
    const struct pmc_grant *grant = NULL;
    size_t count = caller->local ? grants_of(access, caller->uid, &grant) : 0;

    if (wanted && pmc_caller_holds(access, caller, wanted))
        return wanted;
    if (!wanted && count <= 1)
        return grant ? grant->job : caller->job;

    if (wanted)
        pmc_error_set(error, PMC_FORBIDDEN, "name a job of your own",
                      "you hold no grant for the job %s", wanted);
    else
        pmc_error_set(error, PMC_INVALID,
                      "say which with the spec's `job` field, or with ?job=", "you hold %zu grants",
                      count);
    pmc_error_within(error, "job");
    return NULL;
}
