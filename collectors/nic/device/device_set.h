/*
 * The loop's handle on the devices of a source that discovers them, or on one configured device.
 *
 * Nothing needs a lock. The list, or a device, is lent to a worker for each call, and a call that
 * is given up on keeps it until it returns. Meanwhile, any other call on it fails with PMC_TIMEOUT.
 * Whatever the loop's thread gets from a set is good until its next call. A call waits for half the
 * time left until `deadline`, so that others get their turn, and PMC_DEVICE_WAIT at most. During
 * an attempt (late.h), its deadline holds too.
 */
#pragma once

#include "late.h"
#include "pmc/gaps.h"
#include "pmc/host.h"

#define PMC_NO_DEADLINE INT64_MAX

struct pmc_device_set {
    const struct pmc_source *source;
    struct pmc_device *configured; /* or NULL */
    struct pmc_device_pool pool;
    struct pmc_device_worker *lister; /* one that was given up on while it had the list */
    struct pmc_attempt *attempt;
    struct pmc_late_calls late;
    bool needed;             /* something has tried to open the configured device */
    json_t *driver_settings; /* those that its driver has yet to get */
    struct pmc_gaps gaps;
};

/* Takes the device over, if there is one, and borrows the rest. */
struct pmc_device_set *pmc_device_set_new(const struct pmc_source *source,
                                          const struct pmc_host *host, struct pmc_attempt *attempt,
                                          struct pmc_device *configured);
void pmc_device_set_free(struct pmc_device_set *set);
void pmc_device_set_use_filter(struct pmc_device_set *set, struct pmc_nic_filter *filter);

/* Discovers and enumerates every device, or opens the configured one. False if none answers. */
bool pmc_device_set_refresh(struct pmc_device_set *set, int64_t deadline, struct pmc_error *error);
/* The same, and reads them. Each that answers then has a failure, or fresh states. */
bool pmc_device_set_read_all(struct pmc_device_set *set, int64_t deadline, struct pmc_error *error);
/* The discovered devices as they were last seen; NULL while a worker has the list. */
struct pmc_device *pmc_device_set_first(struct pmc_device_set *set);
/* A descriptor that changes to them make readable, or -1. It lasts as long as the set. */
int pmc_device_set_notifications(struct pmc_device_set *set);
/* Whether one of them answered the last refresh or read of all. If not, only its name may be used.
 */
bool pmc_device_set_answered(const struct pmc_device_set *set, const struct pmc_device *device,
                             struct pmc_error *error);
/* The device of that name as it is now, with a catalogue. PMC_OFFLINE if there is none. */
struct pmc_device *pmc_device_set_find(struct pmc_device_set *set, const char *name,
                                       int64_t deadline, struct pmc_error *error);

/* The fresh states. A read may find, and leave, a new catalogue: all of that is then read. */
struct pmc_nic_state *pmc_device_set_transfer(struct pmc_device_set *set,
                                              const struct pmc_transfer *transfer, int64_t deadline,
                                              struct pmc_error *error);
bool pmc_device_set_tell_driver(struct pmc_device_set *set, struct pmc_driver_setting setting,
                                int64_t deadline, struct pmc_error *error);
