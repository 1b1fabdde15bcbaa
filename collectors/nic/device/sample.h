/*
 * Reads of a device from a sampler's thread, between the loop's calls.
 * They add to the same totals as every other read, so none takes counts from another.
 */
#pragma once

#include "call.h"

struct pmc_device_sample {
    struct pmc_device *device;
    struct pmc_nic_state *nic;
    struct pmc_batch batch; /* its owner fills in the indexes */
};

/* On the loop's thread, straight after the transfer that gave `nic`. `sample` starts zeroed. */
bool pmc_device_sample_open(struct pmc_device_sample *sample, struct pmc_device *device,
                            struct pmc_nic_state *nic, size_t count);
/* On any thread, however far the opening came. */
void pmc_device_sample_close(struct pmc_device_sample *sample);

/*
 * Reads the batch into `states`, in its order, and may block. It opens and enumerates nothing, so
 * it fails from the moment that the device has changed.
 */
bool pmc_device_sample_read(struct pmc_device_sample *sample, struct pmc_mmr_state *states);
