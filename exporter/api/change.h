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
    /* Optional: undoes what the handler did ahead, whenever `apply` will not be called. */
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

/* Writes the audit line of a call that has changed something. */
void pmc_change_audit(const struct pmc_call *call, const char *method, const char *path);
