/*
 * Devices that share a fate: all those of a discovered source, or one configured device. A bank
 * needs no lock, because it has one owner at a time. The loop's thread lends it to its worker for
 * each call, and a call that is given up on keeps it until that call returns. So whatever the
 * loop's thread gets from a bank is good until its next call, and nothing is queued twice.
 *
 * A call waits for half the time left until `deadline`, so that others get their turn, and never
 * beyond a few seconds. While the bank is stuck, it fails at once with PMC_TIMEOUT.
 */
#pragma once

#include "device.h"
#include "faults.h"
#include "pmc/duration.h"
#include "worker.h"

#define PMC_NO_DEADLINE INT64_MAX

struct pmc_bank {
    /* Constant, as are a configured device's name, settings and catalogue. */
    const struct pmc_source *source;
    struct pmc_device *configured; /* or NULL */
    char *folder;                  /* the source's, as a whole path */
    struct pmc_worker *worker;

    /* The loop's alone. */
    int64_t lent; /* when the last call began */
    json_t *next_filter;
    json_t *orders; /* those that the driver has yet to get */
    struct pmc_gaps gaps;
    struct pmc_faults faults;

    /* The owner's. */
    struct pmc_device **devices; /* the discovered ones, by rising id */
    size_t count, capacity;
    json_t *filter;
    bool listed; /* the source has listed every device under this filter */
    void *state; /* the source's */

    /* The call in progress. */
    bool (*task)(struct pmc_bank *bank, struct pmc_error *error);
    char wanted[256];
    struct pmc_device *device;
    uint32_t nic_addr;
    struct pmc_batch batch;
    size_t batch_capacity;
    enum pmc_order order;
    uint64_t job, value;
    bool succeeded;
    struct pmc_error error;
};

/* Takes the device over, if there is one. */
struct pmc_bank *pmc_bank_new(const struct pmc_source *source, const char *sysfs,
                              struct pmc_device *configured);
void pmc_bank_free(struct pmc_bank *bank);
void pmc_bank_set_filter(struct pmc_bank *bank, json_t *filter);

/* Discovers and surveys every device, or opens the configured one. */
bool pmc_bank_refresh(struct pmc_bank *bank, int64_t deadline, struct pmc_error *error);
/* Discovers and reads everything. Each device then has a failure, or fresh tallies. */
bool pmc_bank_read_all(struct pmc_bank *bank, int64_t deadline, struct pmc_error *error);
/* The device of that name as it is now, with a catalogue. PMC_OFFLINE if there is none. */
struct pmc_device *pmc_bank_find(struct pmc_bank *bank, const char *name, int64_t deadline,
                                 struct pmc_error *error);

/* Registers of a device that pmc_bank_find has just given. */
struct pmc_transfer {
    struct pmc_device *device;
    uint32_t nic_addr;
    size_t count;
    const uint32_t *indexes;
    const uint64_t *values; /* to write and then read back; NULL to read */
};

/* The fresh tallies. A read may find, and leave, a new catalogue: all of that is then read. */
struct pmc_view *pmc_bank_transfer(struct pmc_bank *bank, const struct pmc_transfer *transfer,
                                   int64_t deadline, struct pmc_error *error);
bool pmc_bank_order(struct pmc_bank *bank, enum pmc_order order, uint64_t job, uint64_t value,
                    int64_t deadline, struct pmc_error *error);
