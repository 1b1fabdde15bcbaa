/*
 * One call on a worker: its arguments, its result, and the tasks that it can be.
 *
 * The loop's thread fills it in and posts it. From then until the task returns, the call is the
 * worker's alone, and so is the list or the device that the task works on.
 */
#pragma once

#include "device_list.h"

struct pmc_device_call;
typedef bool pmc_device_task(struct pmc_device_call *call, struct pmc_error *error);

struct pmc_device_call {
    /* It holds a reference to each of these, since it may outlive its set. */
    struct pmc_device_list *list;
    struct pmc_device *device; /* or NULL */
    struct pmc_device **queue; /* of a round; other workers may be taking from the same */
    size_t queued;
    struct pmc_nic_filter *filter;
    struct pmc_registers *catalogues[16]; /* for devices of one kind to share */

    pmc_device_task *task;
    uint64_t round;
    bool reading; /* whether a round reads its devices, or only enumerates them */
    struct pmc_batch batch;
    struct pmc_driver_setting setting;

    bool succeeded;
    struct pmc_error error;
};

/* Both take a call, as a worker's data. */
void pmc_device_call_run(void *data);
void pmc_device_call_free(void *data);
void pmc_device_call_clear_queue(struct pmc_device_call *call);

/* Makes room in a batch, and sets its count. */
bool pmc_batch_resize(struct pmc_batch *batch, size_t count);
void pmc_batch_close(struct pmc_batch *batch, const struct pmc_source *source);

/* On the list. The second is for a source that can read all its devices at once. */
pmc_device_task pmc_task_discover, pmc_task_discover_and_read;
/* On each device of the queue that no other worker has taken. */
pmc_device_task pmc_task_round;
/* On `device`. */
pmc_device_task pmc_task_enumerate, pmc_task_open, pmc_task_read, pmc_task_write,
    pmc_task_tell_driver;
