/* Cray's driver for the performance counters of Gemini and Aries. */
#include <errno.h>
#include <sys/ioctl.h>

#include "collectors/nic/device/device.h"
#include "cray.h"

enum request { READ = 1, WRITE, PERMIT, VERBOSE, STOP_ENFORCING };
enum abi { CURRENT, LEGACY };
enum { REQUEST_LIMIT = 1552 }; /* registers */

struct gpcd_transfer {
    uint32_t count;
    uint32_t nic_addr;
    uint64_t *addresses;
    uint64_t *values;
};

struct gpcd_permission {
    uint64_t level; /* numbered as pmc_mmr_level is */
    uint64_t job;
};

static const struct pmc_field fields[] = {
    PMC_DEVICE_FIELDS,
    {PMC_FIELD(struct pmc_settings, path, TEXT), .fallback = "\"/dev/gpcd0\"",
     .help = "The driver's device file."},
    {PMC_FIELD(struct pmc_settings, chip, CHOICE), .required = true,
     .choices = (const char *const[]){"gemini", "aries", NULL}, .help = "Which chip it is."},
    {PMC_FIELD(struct pmc_settings, map, TEXT), .help = "A libgpcd listing, or any other map."},
    {PMC_FIELD(struct pmc_settings, abi, CHOICE), .fallback = "\"current\"",
     .choices = (const char *const[]){"current", "legacy", NULL},
     .help = "How the driver numbers its requests."},
    {0},
};

static int ask(const struct pmc_device *device, enum request request, void *argument)
{
    unsigned long number = device->settings.abi == LEGACY ? request : _IO('g', request);
    return ioctl(device->fd, number, argument) < 0 ? errno : 0;
}

static int transfer(const struct pmc_device *device, enum request request,
                    const struct pmc_batch *batch)
{
    const struct pmc_mmr *mmrs = device->catalogue->mmrs;
    uint64_t addresses[REQUEST_LIMIT];
    for (size_t done = 0; done < batch->count; done += REQUEST_LIMIT) {
        struct gpcd_transfer part = {PMC_MIN(batch->count - done, REQUEST_LIMIT), batch->nic_addr,
                                     addresses, batch->values + done};
        const uint32_t *indexes = batch->indexes + done;
        size_t count = part.count;
        for (size_t i = 0; i < count; i++)
            addresses[i] = mmrs[indexes[i]].address;
        int number = ask(device, request, &part);
        if (number)
            return number;
        for (size_t i = 0; i < count && request == READ; i++)
            pmc_mmr_take(batch->states, &mmrs[indexes[i]], batch->values[done + i]);
    }
    return 0;
}

static int read_batch(const struct pmc_device *device, struct pmc_batch *batch)
{
    return transfer(device, READ, batch);
}

static int write_batch(const struct pmc_device *device, struct pmc_batch *batch)
{
    return transfer(device, WRITE, batch);
}

static int tell(const struct pmc_device *device, const struct pmc_driver_setting *setting)
{
    if (setting->what == PMC_DRIVER_PERMIT)
        return ask(device, PERMIT, &(struct gpcd_permission){setting->value, setting->job});
    if (setting->what == PMC_DRIVER_VERBOSE)
        return ask(device, VERBOSE, &(int){setting->value ? 1 : -1});
    return ask(device, STOP_ENFORCING, NULL);
}

static bool load(struct pmc_device *device, struct pmc_error *error)
{
    struct pmc_registers *catalogue = device->catalogue;
    return pmc_cray_load(catalogue, device->settings.chip,
                         device->settings.map ? catalogue->listing : NULL,
                         catalogue->listing_length, error);
}

static bool encode(const struct pmc_device *device, const struct pmc_mmr *mmr, json_t *values,
                   uint64_t *raw, struct pmc_error *error)
{
    return pmc_cray_encode(device->settings.chip, mmr, values, raw, error);
}

static json_t *contexts(const struct pmc_device *device)
{
    return pmc_cray_contexts(device->settings.chip);
}

const struct pmc_source pmc_gpcd = {
    .name = "gpcd",
    .fields = fields,
    .addressed = true,
    .load = load,
    .read = read_batch,
    .write = write_batch,
    .tell = tell,
    .encode = encode,
    .contexts = contexts,
};
