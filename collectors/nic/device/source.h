/*
 * The one register interface: a device is a catalogue of named registers and a batch read.
 *
 * A source is one file that fills in a pmc_source, and one row of the table in sources.c. Its
 * functions run on a worker, so they may block, unless it says otherwise here. Those that return
 * an int return 0 or an errno, with ENODEV for a device that has gone.
 */
#pragma once

#include <stdio.h>

#include "link.h"
#include "registers.h"

enum { PMC_DRIVER_NAME_SIZE = 64 };

struct pmc_device;
struct pmc_device_list;

/* A worker's registers to read or write. */
struct pmc_batch {
    struct pmc_mmr_state *states; /* of the whole catalogue */
    uint32_t nic_addr;
    size_t count, capacity;
    uint32_t *indexes; /* into the catalogue */
    uint64_t *values;  /* for a write; scratch for a read */
    void *private;     /* the source's, for as long as the worker lives */
};

/* What a driver that has its own permissions and verbosity can be told. */
struct pmc_driver_setting {
    enum { PMC_DRIVER_PERMIT, PMC_DRIVER_VERBOSE, PMC_DRIVER_STOP_ENFORCING } what;
    uint64_t job;
    uint64_t value; /* the job's level, or whether to be verbose */
};

struct pmc_source {
    const char *name;
    /*
     * Gives each register of the batch to pmc_mmr_take, or sets its state's failure. ESTALE asks
     * for a new enumeration and another try.
     */
    int (*read)(const struct pmc_device *device, struct pmc_batch *batch);

    /* A source that discovers its devices: */
    const char *folder;                     /* under sysfs, or NULL */
    const struct pmc_traffic_rule *traffic; /* or NULL */
    bool only_traffic;                      /* it does not feed pmc_nic_stat */
    /* Brings the list up to date, through pmc_device_list_see. */
    int (*discover)(struct pmc_device_list *list);
    /* On the loop's thread, so it asks no driver: whether `discover` might change the list. */
    bool (*may_have_changed)(const struct pmc_device_list *list);
    /* Optional: a descriptor that changes make readable, for as long as the list lives; or -1. */
    int (*notifications)(const struct pmc_device_list *list);
    /* The driver of the device that has this name, or "". */
    const char *(*driver)(const struct pmc_device_list *list, const char *name,
                          char out[PMC_DRIVER_NAME_SIZE]);
    /* Whether its name still leads to it. A sampler asks, since it reads without discovering. */
    bool (*has_its_name)(const struct pmc_device *device, struct pmc_batch *batch);
    /* Optional: writes down which registers a device has, in any form. */
    int (*enumerate)(const struct pmc_device *device, struct pmc_batch *batch, FILE *listing);
    /* Adds the registers of a new catalogue's listing. */
    int (*describe)(struct pmc_registers *catalogue);
    /* Optional: adds what it can tell of a device's links. A scrape asks, if they are stale. */
    int (*read_links)(const struct pmc_device *device, struct pmc_batch *batch,
                      struct pmc_link **links);
    /* Optional: reads at once the devices that are neither busy nor stale, and sets their round. */
    int (*read_all)(struct pmc_device_list *list, uint64_t round);
    /* Optional: frees the `private` of a list or a batch. */
    void (*free_private)(void *private);

    /* A source whose devices are configured: */
    const struct pmc_field *fields;
    bool addressed; /* it reaches other NICs by address */
    /* On the loop's thread: fills the catalogue, whose listing is the map's text. */
    bool (*load)(struct pmc_device *device, struct pmc_error *error);
    /* Optional: prepares a device whose `fd` was just opened. */
    bool (*open)(struct pmc_device *device, struct pmc_error *error);
    int (*write)(const struct pmc_device *device, struct pmc_batch *batch);
    /* Optional. */
    int (*tell)(const struct pmc_device *device, const struct pmc_driver_setting *setting);
    /* Optional, on the loop's thread: a register's content from its fields. */
    bool (*encode)(const struct pmc_device *device, const struct pmc_mmr *mmr, json_t *fields,
                   uint64_t *raw, struct pmc_error *error);
    /* Optional, on the loop's thread: a new object of suffixes to the globs of its contexts. */
    json_t *(*contexts)(const struct pmc_device *device);
};
