/*
 * One call on a worker: its arguments, its result, and the tasks that it can be.
 *
 * The loop's thread fills it in and posts it. From then until the task returns, the call and all
 * that it points to are the worker's alone.
 */
#pragma once

#include "device_list.h"

struct pmc_device_call;
typedef bool pmc_device_task(struct pmc_device_call *call, struct pmc_error *error);

struct pmc_device_call {
    struct pmc_device_list *list;  /* freed with the call, */
    struct pmc_device *configured; /* as is this; or NULL */

    pmc_device_task *task;
    char wanted[256];
    struct pmc_device *device;
    struct pmc_batch batch;
    enum pmc_driver_setting setting;
    uint64_t job, value;

    bool succeeded;
    struct pmc_error error;
};

/* Both take a call, as a worker's data. */
void pmc_device_call_run(void *data);
void pmc_device_call_free(void *data);

/* Makes room in a batch, and sets its count. */
bool pmc_batch_resize(struct pmc_batch *batch, size_t count);

/* On the list. The last leaves `device` NULL if there is none called `wanted` with registers. */
pmc_device_task pmc_task_refresh, pmc_task_read_all, pmc_task_find;
/* On `device`. */
pmc_device_task pmc_task_open, pmc_task_read, pmc_task_write, pmc_task_tell_driver;
