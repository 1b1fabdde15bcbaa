/* The state file's format: a snapshot made of records, each of which has a key. */
#pragma once

#include "exporter/access/access.h"

enum { PMC_STATE_VERSION = 1 };

/* The keys of the snapshot's own members that can change. */
#define PMC_KEY_ENFORCING "enforcing"
#define PMC_KEY_PAUSE     "paused_until"

/* "groups/ipc", "grants/42", or a member of the snapshot itself. */
struct pmc_key {
    char text[16 + PMC_NAME_SIZE];
};

/* `name` is NULL for a member of the snapshot itself. */
struct pmc_key pmc_key_of(const char *section, const char *name);
struct pmc_key pmc_key_of_entry(const struct pmc_entry *entry);

/* Each makes a new record: JSON's null if there is nothing to keep, NULL if memory ran out. */

/* What holds now under a key. */
json_t *pmc_record_of(struct pmc_access *access, const char *key);
json_t *pmc_record_of_entry(const struct pmc_entry *entry);
/* The same, even for an entry that has finished. */
json_t *pmc_record_of_any_entry(const struct pmc_entry *entry);
json_t *pmc_record_of_grant(const struct pmc_grant *grant);
/* For a time on pmc_now's clock, or 0. It is kept on the wall clock, which outlasts a boot. */
json_t *pmc_record_of_deadline(const struct pmc_registry *registry, int64_t due);

/* What is read back. Pointers borrow from the JSON, and deadlines are on the wall clock, or 0. */

struct pmc_snapshot {
    const char *boot;
    int enforcing;
    int64_t paused_until;
    json_t *grants, *objects;
};

struct pmc_grant_record {
    const char *job, *token_digest;
    json_t *spec;
    int64_t expires, paused_until;
};

struct pmc_object_record {
    const char *kind, *name;
    json_t *spec; /* NULL for an entry of the configuration, of which only `started` is kept */
    int started, admin_override;
    int64_t expires;
    json_int_t pid_started; /* -1 for no process */
};

bool pmc_snapshot_unpack(json_t *json, struct pmc_snapshot *snapshot);
bool pmc_grant_record_unpack(json_t *json, struct pmc_grant_record *record);
bool pmc_object_record_unpack(json_t *json, struct pmc_object_record *record);

/* Whether a snapshot of our version has the right shape throughout. */
bool pmc_snapshot_check(json_t *json, struct pmc_error *error);
/* Applies `changes`, an object of keys to records, and empties it. False if memory ran out. */
bool pmc_snapshot_update(json_t *json, json_t *changes);
