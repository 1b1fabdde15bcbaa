#include "sample.h"

bool pmc_device_sample_open(struct pmc_device_sample *sample, struct pmc_device *device,
                            struct pmc_nic_state *nic, size_t count)
{
    sample->device = pmc_device_hold(device);
    sample->nic = pmc_nic_state_hold(nic);
    if (nic->live == nic->states) {
        struct pmc_mmr_state *live = calloc(nic->count, sizeof *live);
        if (!live)
            return false;
        nic->live = memcpy(live, nic->states, nic->count * sizeof *live);
    }
    sample->batch.states = nic->live;
    sample->batch.nic_addr = nic->nic_addr;
    return pmc_batch_resize(&sample->batch, count);
}

void pmc_device_sample_close(struct pmc_device_sample *sample)
{
    if (!sample->device)
        return;
    pmc_batch_close(&sample->batch, sample->device->source);
    pmc_nic_state_release(sample->nic);
    pmc_device_release(sample->device);
}

static bool is_unchanged(struct pmc_device_sample *sample)
{
    const struct pmc_device *device = sample->device;
    if (device->removed || sample->nic->dropped)
        return false;
    if (device->source->discover)
        return device->source->has_its_name(device, &sample->batch);
    return device->fd >= 0;
}

bool pmc_device_sample_read(struct pmc_device_sample *sample, struct pmc_mmr_state *states)
{
    struct pmc_device *device = sample->device;
    struct pmc_batch *batch = &sample->batch;
    pthread_mutex_lock(&device->lock);
    bool read = is_unchanged(sample) && device->source->read(device, batch) == 0;
    for (size_t i = 0; read && i < batch->count; i++)
        states[i] = batch->states[device->catalogue->mmrs[batch->indexes[i]].slot];
    pthread_mutex_unlock(&device->lock);
    return read;
}
