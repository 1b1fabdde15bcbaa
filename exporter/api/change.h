/* How a call that changes something waits for the state file, while the loop goes on. */
#pragma once

#include "api.h"

struct pmc_change;

/* Its `call` has no request and no query by then. */
typedef bool pmc_change_step(struct pmc_call *call, struct pmc_change *change,
                             struct pmc_error *error);

/*
 * What a handler has prepared. `entry`, `grant` and `document` are freed unless a step takes them.
 */
struct pmc_change {
    /* Once it is saved. Nothing has changed under its key since the handler ran. */
    pmc_change_step *apply;
    /* Optional: in place of a 507, which `error` holds. */
    pmc_change_step *unsaved;
    /* Optional: undoes what the handler did ahead, if the change is neither saved nor applied. */
    void (*cancel)(struct pmc_call *call);

    struct pmc_entry *entry;
    struct pmc_grant *grant;
    json_t *document;
    int64_t value;
    char token[PMC_SECRET_SIZE];
};

/*
 * Whether another change under this key is being saved. If so the handler returns true at once,
 * and the request is handled anew afterwards.
 */
bool pmc_change_must_wait(struct pmc_call *call, struct pmc_key key);

/* For a handler to return: the request is handled anew once these have been woken. */
bool pmc_call_wait(struct pmc_call *call, struct pmc_waiters *waiters, struct pmc_error *error);

/* For a handler to return: saves the record, which it takes, and then applies the change. */
bool pmc_change_propose(struct pmc_call *call, struct pmc_key key, json_t *record,
                        struct pmc_change change, struct pmc_error *error);
/* The same for what has taken effect already: `apply` only answers. */
bool pmc_change_await(struct pmc_call *call, struct pmc_change change, struct pmc_error *error);

/*
 * Whether what ends at `due`, or never for 0, is too brief to need saving. A change between brief
 * things is applied even if it could not be saved, so that a node with no disk can be measured.
 */
bool pmc_is_brief(int64_t due);
/* The same for an entry, which is also brief if it ends with a process. NULL is brief too. */
bool pmc_entry_is_brief(const struct pmc_entry *entry);

/* Writes the audit line of a call that has changed something. */
void pmc_change_audit(const struct pmc_call *call, const char *method, const char *path);
