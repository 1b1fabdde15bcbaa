/*
 * The loop's handle on the devices of a source that discovers them, or on one configured device.
 *
 * Nothing needs a lock. The devices are lent to a worker for each call, and a call that is given up
 * on keeps them until it returns. So whatever the loop's thread gets from a set is good until its
 * next call. A call waits for half the time left until `deadline`, so that others get their turn,
 * and never beyond a few seconds. While the worker is stuck, it fails at once with PMC_TIMEOUT.
 */
#pragma once

#include "call.h"
#include "faults.h"
#include "worker.h"

#define PMC_NO_DEADLINE INT64_MAX

struct pmc_device_set {
    const struct pmc_source *source;
    struct pmc_device *configured; /* or NULL */
    struct pmc_device_list *list;  /* may be looked at after a call that succeeded */
    struct pmc_device_call *call;
    struct pmc_worker *worker;
    int64_t posted; /* when the last call began */
    json_t *filter;
    json_t *driver_settings; /* those that the driver has yet to get */
    struct pmc_gaps gaps;
    struct pmc_faults faults;
};

/* Takes the device over, if there is one. */
struct pmc_device_set *pmc_device_set_new(const struct pmc_source *source, const char *sysfs,
                                          struct pmc_device *configured);
void pmc_device_set_free(struct pmc_device_set *set);
void pmc_device_set_set_filter(struct pmc_device_set *set, json_t *filter);

/* The first of the devices as they were last seen; NULL if there are none or a worker has them. */
struct pmc_device *pmc_device_set_known(struct pmc_device_set *set);
/* Discovers and enumerates every device, or opens the configured one. */
bool pmc_device_set_refresh(struct pmc_device_set *set, int64_t deadline, struct pmc_error *error);
/* Discovers and reads everything. Each device then has a failure, or fresh states. */
bool pmc_device_set_read_all(struct pmc_device_set *set, int64_t deadline, struct pmc_error *error);
/* The device of that name as it is now, with a catalogue. PMC_OFFLINE if there is none. */
struct pmc_device *pmc_device_set_find(struct pmc_device_set *set, const char *name,
                                       int64_t deadline, struct pmc_error *error);

/* Registers of a device that pmc_device_set_find has just given. */
struct pmc_transfer {
    struct pmc_device *device;
    uint32_t nic_addr;
    size_t count;
    const uint32_t *indexes;
    const uint64_t *values; /* to write and then read back; NULL to read */
};

/* The fresh states. A read may find, and leave, a new catalogue: all of that is then read. */
struct pmc_nic_state *pmc_device_set_transfer(struct pmc_device_set *set,
                                              const struct pmc_transfer *transfer, int64_t deadline,
                                              struct pmc_error *error);
bool pmc_device_set_tell_driver(struct pmc_device_set *set, enum pmc_driver_setting setting,
                                uint64_t job, uint64_t value, int64_t deadline,
                                struct pmc_error *error);
