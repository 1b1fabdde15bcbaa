/* One check on its way. A step that yields false has ended it, as skipped or as failed. */
#pragma once

#include <limits.h>

#include "exporter/pmcctl/client/fleet.h"
#include "worker.h"

struct pmc_check_run;

struct pmc_check {
    const char *name, *description;
    bool (*run)(struct pmc_check_run *run);
    const char *event; /* or a slice's `counter`, or a register */
    pmc_known_work *work;
    uint64_t amount;
    double below, above; /* how far off the count may be, as shares of the answer */
};

struct pmc_check_run {
    const struct pmc_check *check;
    struct pmc_fleet *fleet;
    json_t *result;
    const char *description;
    char path[64];         /* of the object that it armed, or empty */
    char cgroup[PATH_MAX]; /* the directory that it made, or empty */
    struct pmc_known_worker worker, outsider;
    double expected, counted;
    double unrelated; /* what others may have added to the count */
};

/* Takes the problem, and yields false. `result` is "skipped" or "failed". */
bool pmc_check_give_up(struct pmc_check_run *run, const char *result, json_t *problem);
bool pmc_check_skip(struct pmc_check_run *run, const struct pmc_error *error);

/* Takes the spec. Its ttl clears up after us if we are killed. */
bool pmc_check_arm(struct pmc_check_run *run, const char *kind, json_t *spec);
/* On the object that was armed. */
bool pmc_check_call(struct pmc_check_run *run, const char *method, const json_t *body);
/* The reading is then the fleet's document. One that admits to a gap proves nothing either way. */
bool pmc_check_read(struct pmc_check_run *run);
/* Of one member of the reading's rows: those of one set, or for a list without sets, set 0. */
double pmc_check_sum(const struct pmc_check_run *run, const char *list, const char *key, int set);

bool pmc_check_start(struct pmc_check_run *run, struct pmc_known_worker *worker);
/* Has it do the check's amount, which is then expected unless it is the outsider. */
bool pmc_check_work(struct pmc_check_run *run, const struct pmc_known_worker *worker);
