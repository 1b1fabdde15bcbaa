/* A sampler for each device that is sampled, so that one that is stuck delays no other. */
#include "nics.h"

struct pmc_device_sampler {
    struct pmc_device_sampler *next;
    const struct pmc_device *device; /* only compared; each user holds it */
    struct pmc_sampler *sampler;
    size_t users;
};

struct pmc_sampler *pmc_nics_sampler_hold(struct pmc_nics *nics, const struct pmc_device *device)
{
    struct pmc_device_sampler *shared = nics->samplers;
    while (shared && shared->device != device)
        shared = shared->next;
    if (!shared) {
        shared = calloc(1, sizeof *shared);
        if (!shared)
            return NULL;
        shared->sampler = pmc_sampler_new(nics->host, "nic sampler");
        if (!shared->sampler) {
            free(shared);
            return NULL;
        }
        shared->device = device;
        shared->next = nics->samplers;
        nics->samplers = shared;
    }
    shared->users++;
    return shared->sampler;
}

void pmc_nics_sampler_release(struct pmc_nics *nics, struct pmc_sampler *sampler)
{
    struct pmc_device_sampler **link = &nics->samplers;
    while (*link && (*link)->sampler != sampler)
        link = &(*link)->next;
    struct pmc_device_sampler *shared = *link;
    if (!shared || --shared->users > 0)
        return;
    *link = shared->next;
    pmc_sampler_free(sampler);
    free(shared);
}
