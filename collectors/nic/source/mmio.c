/* Little-endian registers in a mapped file, such as a PCI BAR or a UIO device. */
#include <endian.h>
#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "bar.h"
#include "map.h"

static const struct pmc_field fields[] = {
    PMC_DEVICE_FIELDS,
    {PMC_FIELD(struct pmc_settings, path, TEXT), .required = true, .help = "The file to map."},
    {PMC_FIELD(struct pmc_settings, map, TEXT), .required = true, .help = "Its map file."},
    {0},
};

/* A mapping raises SIGBUS once its device is unplugged or its file cut short. */
static _Thread_local sigjmp_buf *volatile escape;

static void on_bus_error(int number)
{
    if (escape)
        siglongjmp(*escape, 1);
    signal(number, SIG_DFL);
    raise(number);
}

static void catch_bus_errors(void)
{
    sigaction(SIGBUS, &(struct sigaction){.sa_handler = on_bus_error, .sa_flags = SA_NODEFER},
              NULL);
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGBUS);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
}

/* A device file has no size to ask for: its driver refuses a mapping that is too long. */
static uint64_t size_of(const struct stat *status)
{
    return S_ISREG(status->st_mode) ? (uint64_t)status->st_size : INT64_MAX;
}

static bool load(struct pmc_device *device, struct pmc_error *error)
{
    catch_bus_errors(); /* here, so that every thread that will read it inherits the mask */
    struct stat status;
    uint64_t size = stat(device->path, &status) == 0 ? size_of(&status) : INT64_MAX;
    const struct pmc_map_rules rules = {
        .counter_width = 32, .other_width = 32, .size = PMC_MAX(size, 1)};
    struct pmc_registers *catalogue = device->catalogue;
    return pmc_map_parse(catalogue, catalogue->listing, catalogue->listing_length, &rules, error);
}

static uint64_t end_of(const struct pmc_mmr *mmr)
{
    return mmr->address + (mmr->width > 32 ? 8 : 4);
}

static bool map(struct pmc_device *device, struct pmc_error *error)
{
    const struct pmc_mmr *last = device->catalogue->mmrs;
    for (size_t i = 0; i < device->catalogue->count; i++)
        if (end_of(&device->catalogue->mmrs[i]) > end_of(last))
            last = &device->catalogue->mmrs[i];
    struct stat status;
    if (fstat(device->fd, &status) == 0 && end_of(last) > size_of(&status))
        return pmc_fail(error, PMC_UNSUPPORTED, "check that the map is this device's",
                        "%s, on line %u of its map, lies outside %s", last->name, last->line,
                        device->path);

    if (!pmc_bar_page_offset(device, &device->mapping_offset, error))
        return false;
    size_t size = device->mapping_offset + end_of(last);
    int protection = PROT_READ | (device->settings.writable ? PROT_WRITE : 0);
    void *mapping = mmap(NULL, size, protection, MAP_SHARED, device->fd, 0);
    if (mapping == MAP_FAILED)
        return pmc_fail(
            error, errno == EINVAL ? PMC_UNSUPPORTED : pmc_errno_kind(errno),
            "a PCI BAR maps only while no driver is bound to it, or under "
            "iomem=relaxed, and never under lockdown; and the map must not reach past a UIO region",
            "cannot map %s: %m", device->path);
    device->mapping = mapping;
    device->mapping_size = size;
    return true;
}

static void load_registers(const struct pmc_device *device, const struct pmc_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        const struct pmc_mmr *mmr = &device->catalogue->mmrs[batch->indexes[i]];
        const void *at = (const char *)device->mapping + device->mapping_offset + mmr->address;
        uint64_t raw = mmr->width > 32 ? le64toh(*(const volatile uint64_t *)at)
                                       : le32toh(*(const volatile uint32_t *)at);
        bool all_ones = mmr->width <= 32 && raw == UINT32_MAX;
        pmc_mmr_take(batch->states, mmr, all_ones ? UINT64_MAX : raw);
    }
}

static void store_registers(const struct pmc_device *device, const struct pmc_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        const struct pmc_mmr *mmr = &device->catalogue->mmrs[batch->indexes[i]];
        void *at = (char *)device->mapping + device->mapping_offset + mmr->address;
        if (mmr->width > 32)
            *(volatile uint64_t *)at = htole64(batch->values[i]);
        else
            *(volatile uint32_t *)at = htole32(batch->values[i]);
    }
}

static int guarded(void (*access)(const struct pmc_device *, const struct pmc_batch *),
                   const struct pmc_device *device, const struct pmc_batch *batch)
{
    /* A file that was replaced, or cut within a page, would go on reading as if all were well. */
    struct stat status;
    if (stat(device->path, &status) != 0 || status.st_ino != device->id ||
        size_of(&status) < device->mapping_size - device->mapping_offset)
        return ENODEV;

    sigjmp_buf here;
    if (sigsetjmp(here, 0) != 0) {
        escape = NULL;
        catch_bus_errors(); /* a sanitizer runs the handler with the signal blocked */
        return ENODEV;
    }
    escape = &here;
    access(device, batch);
    escape = NULL;
    return 0;
}

static int read_batch(const struct pmc_device *device, struct pmc_batch *batch)
{
    return guarded(load_registers, device, batch);
}

static int write_batch(const struct pmc_device *device, struct pmc_batch *batch)
{
    return guarded(store_registers, device, batch);
}

const struct pmc_source pmc_mmio = {
    .name = "mmio",
    .fields = fields,
    .load = load,
    .open = map,
    .read = read_batch,
    .write = write_batch,
};
