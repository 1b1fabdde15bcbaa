/* Who is calling, what the grants allow, and the one check that holds an object against them. */
#pragma once

#include "exporter/registry/registry.h"
#include "pmc/nic.h"
#include "secret.h"

enum { PMC_GRANT_LIMIT = 4096 };

/* Beside the kinds' plurals, for pmc_registry_changed. */
#define PMC_GRANTS "grants"

/* While enforcement is off, a user with no grant is the job "uid-1234". */
#define PMC_UID_JOB_PREFIX     "uid-"
#define PMC_ENFORCEMENT_IS_OFF "enforcement is off: any local user may use the counters"

struct pmc_rights {
    enum pmc_cpu_level cpu;
    enum pmc_mmr_level mmr;
    const char *cgroup; /* or NULL */
    bool write;
};

struct pmc_grant {
    UT_hash_handle hh;
    struct pmc_access *access;
    char job[PMC_NAME_SIZE];
    json_t *filled; /* what the members below borrow from */

    int64_t uid; /* -1 for none */
    struct pmc_rights rights;
    int64_t cpus; /* how many the job was allocated, or 0 if it is not said */
    int64_t ttl;
    bool token;
    struct pmc_digest token_digest;
    int64_t expires, paused_until; /* or 0 */
    struct pmc_timer end, pause;   /* set to those while it is in the list */
};

struct pmc_access {
    struct pmc_registry *registry;
    struct pmc_nics *nics;
    struct pmc_grant *grants; /* by job, oldest first */
    bool enforcing;
    struct pmc_digest admin_token; /* empty for none */

    /* Optional: told of a job's new grant, or NULL at its end, before its objects follow. */
    void (*grant_changed)(void *data, const char *job, const struct pmc_grant *grant);
    void *grant_changed_data;
};

#define pmc_grants_foreach(grant, access)                                                          \
    for (const struct pmc_grant *(grant) = (access)->grants; (grant); (grant) = (grant)->hh.next)

enum pmc_role { PMC_ROLE_ANONYMOUS, PMC_ROLE_JOB, PMC_ROLE_ADMIN };

/* Valid for one request. */
struct pmc_caller {
    enum pmc_role role;
    bool local; /* known by its uid on the control socket, not by a token */
    uid_t uid;
    char job[PMC_NAME_SIZE]; /* its token's job, or "uid-1234"; else empty */
    char name[160];          /* for the audit log */
};

/* grant.c */

extern const char *const pmc_cpu_levels[], *const pmc_mmr_levels[]; /* those a grant can give */
extern const struct pmc_field pmc_grant_fields[];

struct pmc_grant *pmc_grant_new(struct pmc_access *access, const char *job, json_t *given,
                                struct pmc_error *error);
/* For a grant that is not, or no longer, in the list. */
void pmc_grant_free(struct pmc_grant *grant);
struct pmc_grant *pmc_grant_find(const struct pmc_access *access, const char *job);
/* A new grant of what both allow; NULL if that is all that `old` did. */
struct pmc_grant *pmc_grant_overlap(const struct pmc_grant *grant, const struct pmc_grant *old);
json_t *pmc_grant_json(const struct pmc_grant *grant);

/* grant_list.c */

/*
 * Puts `in` in the list for `out`, which is freed; either may be NULL. It ends the objects that
 * lost their right, and tells drivers. If memory runs out, it frees `in` instead and returns false.
 */
bool pmc_grant_replace(struct pmc_grant *out, struct pmc_grant *in);
/* Stops the job's groups and slices until `due`; 0 resumes. */
void pmc_grant_pause(struct pmc_grant *grant, int64_t due);
/* Frees every grant, and tells no one. Safe on a zeroed struct. */
void pmc_grants_clear(struct pmc_access *access);
/* Passes every grant, and lifted enforcement, to drivers that keep their own permissions. */
void pmc_access_sync_drivers(const struct pmc_access *access);

/* caller.c */

void pmc_caller_from_uid(const struct pmc_access *access, uid_t uid, pid_t pid,
                         struct pmc_caller *caller);
bool pmc_caller_from_token(const struct pmc_access *access, const char *token, const char *peer,
                           struct pmc_caller *caller, struct pmc_error *error);
/* Whether the caller may act for this job, which is NULL for the admin's own objects. */
bool pmc_caller_holds(const struct pmc_access *access, const struct pmc_caller *caller,
                      const char *job);
/* Whether the caller may reach any register, in the name of any job. */
bool pmc_caller_has_registers(const struct pmc_access *access, const struct pmc_caller *caller);
/* The job that a caller who is not an admin means; `wanted` is NULL if it did not say. */
const char *pmc_caller_job(const struct pmc_access *access, const struct pmc_caller *caller,
                           const char *wanted, struct pmc_error *error);

/* policy.c. In these, `local` says whether lifted enforcement widens the job's rights. */

/* Whether the job, which may be NULL, is entitled to give an object this name. */
bool pmc_access_check_name(const struct pmc_access *access, const char *job, const char *name,
                           bool local, struct pmc_error *error);
/*
 * Before planning, whose errors tell what the host has: whether the job may arm this kind at all.
 */
bool pmc_access_check_kind(const struct pmc_access *access, const struct pmc_object *object,
                           bool local, struct pmc_error *error);
/* The one check: whether a planned object lies within the rights of the job that owns it. */
bool pmc_access_check(const struct pmc_access *access, const struct pmc_object *object, bool local,
                      struct pmc_error *error);
/* How far a job's reads, or its writes, reach into registers. */
enum pmc_mmr_level pmc_access_mmr_level(const struct pmc_access *access, const char *job,
                                        bool local, bool writing);
/* The one check, for an entry that outlives the request that made it. */
bool pmc_access_check_entry(const struct pmc_access *access, const struct pmc_entry *entry,
                            struct pmc_error *error);
/*
 * Ends every entry that no longer passes. One that an admin armed beyond its job's grant, and that
 * now lies within it, becomes the job's own.
 */
void pmc_access_prune(struct pmc_access *access);
/* The same, for just those that this job's grant concerns. If `revoked`, all of the job's end. */
void pmc_access_prune_job(struct pmc_access *access, const char *job, bool revoked);
