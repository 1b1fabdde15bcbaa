/*
 * The loop's handle on the devices of a source that discovers them, or on one configured device.
 *
 * Nothing needs a lock. The list, or a device, is lent to a worker for each call, and a call that
 * is given up on keeps it until it returns. Meanwhile, any other call on it fails with PMC_TIMEOUT.
 * Whatever the loop's thread gets from a set is good until its next call. A call waits for half the
 * time left until `deadline`, so that others get their turn, and PMC_DEVICE_WAIT at most.
 */
#pragma once

#include "faults.h"
#include "pool.h"

#define PMC_NO_DEADLINE INT64_MAX

struct pmc_device_set {
    const struct pmc_source *source;
    struct pmc_device *configured; /* or NULL */
    struct pmc_device_pool pool;
    struct pmc_device_worker *lister; /* one that was given up on while it had the list */
    json_t *driver_settings;          /* those that the driver has yet to get */
    struct pmc_gaps gaps;
    struct pmc_faults faults;
};

/* Takes the device over, if there is one. */
struct pmc_device_set *pmc_device_set_new(const struct pmc_source *source, const char *sysfs,
                                          struct pmc_device *configured);
void pmc_device_set_free(struct pmc_device_set *set);
void pmc_device_set_use_filter(struct pmc_device_set *set, struct pmc_nic_filter *filter);

/* Discovers and enumerates every device, or opens the configured one. False if none answers. */
bool pmc_device_set_refresh(struct pmc_device_set *set, int64_t deadline, struct pmc_error *error);
/* The same, and reads them. Each that answers then has a failure, or fresh states. */
bool pmc_device_set_read_all(struct pmc_device_set *set, int64_t deadline, struct pmc_error *error);
/* The discovered devices as they were last seen; NULL while a worker has the list. */
struct pmc_device *pmc_device_set_first(struct pmc_device_set *set);
/* Whether one of them answered the last of those two calls. If not, only its name may be used. */
bool pmc_device_set_answered(const struct pmc_device_set *set, const struct pmc_device *device,
                             struct pmc_error *error);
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
