/*
 * The one register interface: a device is a catalogue of named registers and a batch read. A
 * source is one file that fills in a pmc_source, and one row of the table in sources.c.
 *
 * A source's functions run on its set's worker, so they may block, unless it says otherwise here.
 * Those that return an int return 0 or an errno, with ENODEV for a device that has gone.
 */
#pragma once

#include "registers.h"

struct pmc_device_set;

/* The states of one device at one NIC address, for as long as its catalogue stays the same. */
struct pmc_nic_state {
    atomic_uint references;
    uint32_t nic_addr;
    bool written; /* to, so its contents may not follow from an earlier state's */
    struct pmc_nic_state *next;
    struct pmc_mmr_state states[];
};

/* An entry of the `devices` section. Each source's table of fields picks among these. */
struct pmc_settings {
    const char *source;
    const char *path;
    const char *map;
    bool writable;
    int chip;
    int abi;
};

struct pmc_device {
    const struct pmc_source *source;
    char *name;
    struct pmc_labels *labels;       /* source and device */
    uint64_t id;                     /* tells it from another of the same name */
    struct pmc_registers *catalogue; /* NULL until a discovered device is enumerated */
    struct pmc_nic_state *nic_states;

    /* A discovered device's. */
    bool seen;       /* by the listing in progress */
    bool enumerated; /* and nothing has said since that its catalogue may have changed */
    int failure;     /* of the last scrape's enumeration or read */

    /* A configured device's. */
    json_t *filled; /* what `settings` borrows from */
    struct pmc_settings settings;
    char *path;
    int fd; /* -1 while closed */
    void *mapping;
    size_t mapping_size;
};

struct pmc_batch {
    struct pmc_nic_state *nic;
    size_t count;
    uint32_t *indexes; /* into the catalogue */
    uint64_t *values;  /* for a write; scratch for a read */
};

/* What a driver that has its own permissions and verbosity can be told. */
enum pmc_driver_setting { PMC_DRIVER_PERMIT, PMC_DRIVER_VERBOSE, PMC_DRIVER_STOP_ENFORCING };

struct pmc_source {
    const char *name;
    /*
     * Gives each register of the batch to pmc_mmr_take, or sets its state's failure. ESTALE
     * asks for a new enumeration and another try.
     */
    int (*read)(struct pmc_device_set *set, struct pmc_device *device,
                const struct pmc_batch *batch);

    /* A source that discovers its devices: */
    const char *folder;                     /* under sysfs: while it is empty, no thread starts */
    const struct pmc_traffic_rule *traffic; /* or NULL */
    bool only_traffic;                      /* it does not feed pmc_nic_stat */
    /* Brings the set's devices up to date, through pmc_device_list_see. */
    int (*discover)(struct pmc_device_set *set);
    /* Brings a device's catalogue up to date, through pmc_device_list_learn. */
    int (*enumerate)(struct pmc_device_set *set, struct pmc_device *device);
    /* Adds the registers of a new catalogue's listing. */
    int (*describe)(struct pmc_registers *catalogue);
    /* Optional: reads every device that has no failure at once, and sets that of any it missed. */
    int (*read_all)(struct pmc_device_set *set);
    /* Optional: frees the set's `state`. */
    void (*finish)(void *state);

    /* A source whose devices are configured: */
    const struct pmc_field *fields;
    bool addressed; /* it reaches other NICs by address */
    /* On the loop's thread: fills the catalogue, whose listing is the map's text. */
    bool (*load)(struct pmc_device *device, struct pmc_error *error);
    /* Optional: prepares a device whose `fd` was just opened. */
    bool (*open)(struct pmc_device *device, struct pmc_error *error);
    int (*write)(struct pmc_device *device, const struct pmc_batch *batch);
    /* Optional. `value` is a level, or whether to be verbose. */
    int (*tell)(struct pmc_device *device, enum pmc_driver_setting setting, uint64_t job,
                uint64_t value);
    /* Optional, on the loop's thread: a register's content from its fields. */
    bool (*encode)(const struct pmc_device *device, const struct pmc_mmr *mmr, json_t *fields,
                   uint64_t *raw, struct pmc_error *error);
    /* Optional, on the loop's thread: a new object of suffixes to the globs of its contexts. */
    json_t *(*contexts)(const struct pmc_device *device);
};

extern const struct pmc_source pmc_netdev, pmc_ethtool, pmc_infiniband, pmc_cxi, pmc_gpcd, pmc_mmio;

/* Those that discover come first. NULL follows the last. */
extern const struct pmc_source *const pmc_sources[];

/* The source of a name, in any letter case, among the configured ones or among all. */
const struct pmc_source *pmc_source_find(const char *name, bool configured,
                                         struct pmc_error *error);

// clang-format off
#define PMC_DEVICE_FIELDS                                                                          \
    {PMC_FIELD(struct pmc_settings, source, TEXT), .required = true,                               \
     .help = "How the device is reached."},                                                        \
    {PMC_FIELD(struct pmc_settings, writable, BOOL), .fallback = "false",                          \
     .help = "Whether its registers may be written."}
// clang-format on
