/* What the files that implement pmc/nic.h share, on the loop's thread alone. */
#pragma once

#include "changes.h"
#include "collectors/nic/source/sources.h"
#include "pmc/nic.h"
#include "pmc/sampler.h"

enum { PMC_CONFIGURED_LIMIT = 64, PMC_COLLECTOR_LIMIT = 8 };

struct pmc_nic_config {
    struct pmc_nic_filter *filter;
    size_t count;
    struct pmc_device *devices[PMC_CONFIGURED_LIMIT];
};

struct pmc_nics {
    struct pmc_host *host;
    json_t *driver_settings; /* what every driver should have been told by now */
    struct pmc_device_sampler *samplers;
    struct pmc_attempt attempt;
    enum pmc_arming arming;  /* of the request that is making it */
    struct pmc_repair retry; /* of the configured devices that have a gap */
    int64_t retry_delay;

    size_t discovering, count;
    struct pmc_changes *changes[PMC_COLLECTOR_LIMIT];
    /* One for each collector, then one for each configured device. */
    struct pmc_device_set *sets[PMC_COLLECTOR_LIMIT + PMC_CONFIGURED_LIMIT];
};

/* The set that a device would be in. */
struct pmc_device_set *pmc_nics_device_set(struct pmc_nics *nics, const struct pmc_source *source,
                                           const char *device, struct pmc_error *error);

/*
 * Opens a configured device if need be, and brings its driver up to date. If that fails, the device
 * has a gap until a timer's later try succeeds.
 */
bool pmc_nics_prepare(struct pmc_nics *nics, struct pmc_device_set *set, int64_t deadline,
                      struct pmc_error *error);

/* What that timer runs. */
void pmc_nics_retry(void *data);
/* Has it run at once if the gap of a configured device disagrees with how a read of it went. */
void pmc_nics_note_read(struct pmc_nics *nics, const struct pmc_device_set *set, bool succeeded);

/* The sampler that a device's contexts share, or NULL. Releasing NULL does nothing. */
struct pmc_sampler *pmc_nics_sampler_hold(struct pmc_nics *nics, const struct pmc_device *device);
void pmc_nics_sampler_release(struct pmc_nics *nics, struct pmc_sampler *sampler);

bool pmc_nic_addr_check(const struct pmc_source *source, uint32_t nic_addr,
                        struct pmc_error *error);

/* One write, in the making. */
struct pmc_write {
    struct pmc_device_set *set;
    struct pmc_device *device;
    uint32_t nic_addr;
    const char *caller;
    const char *context; /* or NULL */
};

/* Checks every name and value, writes them, and returns a new array of what reads back. */
json_t *pmc_write_values(const struct pmc_write *write, json_t *values, struct pmc_error *error);
