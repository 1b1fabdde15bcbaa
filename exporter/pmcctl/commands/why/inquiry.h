/* One run of `why`: whom it is about, the groups that it has armed, and its answer so far. */
#pragma once

#include "exporter/pmcctl/client/fleet.h"
#include "exporter/pmcctl/commands/child.h"
#include "pmc/spec.h"
#include "task_times.h"

enum { PMC_INQUIRY_GROUPS = 3 };

struct pmc_inquiry_group {
    json_t *spec; /* NULL while it is not armed */
    char path[sizeof "groups/" + PMC_NAME_SIZE + 48];
};

struct pmc_inquiry {
    struct pmc_fleet *fleet;
    const char *job; /* in whose name groups are armed; NULL for an admin */
    int64_t step;    /* for how long each question is watched */

    /* Whom it is about. With neither a cgroup nor a pid, that is the node. */
    json_t *cgroup; /* the target, or the one that the process is in; or NULL */
    pid_t pid;
    struct pmc_child child; /* its `program` is NULL unless the target is a command */
    struct pmc_task_times times;

    bool is_held;   /* the command has yet to be started */
    bool has_begun; /* it was started */
    bool is_over;   /* it has ended, or we were interrupted */
    int64_t renewal;
    struct pmc_inquiry_group groups[PMC_INQUIRY_GROUPS];
    json_t *answer; /* what --json prints */
};

/* Takes the spec. NULL if the group was refused, and then the fleet's call says why. */
struct pmc_inquiry_group *pmc_inquiry_arm(struct pmc_inquiry *inquiry, json_t *spec);
/* Removes a group, and returns its last reading as a new object; or NULL, as above. */
json_t *pmc_inquiry_collect(struct pmc_inquiry *inquiry, struct pmc_inquiry_group *group);
/* Removes the groups that are left. */
void pmc_inquiry_disarm(struct pmc_inquiry *inquiry);

/* Lets one step pass, or less if it `is_over`. It starts a command that is held. */
void pmc_inquiry_watch(struct pmc_inquiry *inquiry, const char *question);

/* Notes what could not be measured. `cause` has a "detail", and may have a "hint". */
void pmc_inquiry_lacks(struct pmc_inquiry *inquiry, const char *what, const json_t *cause);
/* The same with a cause of our own. */
void pmc_inquiry_lacks_because(struct pmc_inquiry *inquiry, const char *what, const char *detail,
                               const char *hint);
/* The same for each gap of a reading. */
void pmc_inquiry_note_gaps(struct pmc_inquiry *inquiry, const char *what, const json_t *reading);
