/* One device: its name, its catalogue, and what its registers last read. */
#pragma once

#include "source.h"

/* The registers of one device at one NIC address, for as long as its catalogue stays the same. */
struct pmc_nic_state {
    atomic_uint references;
    uint32_t nic_addr;
    bool written; /* to, so its contents may not follow from an earlier state's */
    struct pmc_nic_state *next;
    struct pmc_mmr_state states[];
};

/* An entry of the `devices` section. Each source's table of fields picks among these. */
struct pmc_settings {
    const char *source, *path, *map;
    bool writable;
    int chip, abi;
};

// clang-format off
#define PMC_DEVICE_FIELDS                                                                          \
    {PMC_FIELD(struct pmc_settings, source, TEXT), .required = true,                               \
     .help = "How the device is reached."},                                                        \
    {PMC_FIELD(struct pmc_settings, writable, BOOL), .fallback = "false",                          \
     .help = "Whether its registers may be written."}
// clang-format on

struct pmc_device {
    /* Constant. A discovered device that is renamed is replaced. */
    const struct pmc_source *source;
    char *name;
    char *path;                /* a configured device's file, or a folder in sysfs */
    struct pmc_labels *labels; /* source and device */
    json_t *filled;            /* what `settings` borrows from */
    struct pmc_settings settings;

    /* For whoever has its list. */
    UT_hash_handle hh;
    bool seen;       /* by the listing in progress */
    bool enumerated; /* and nothing has said since that its catalogue may have changed */

    /* For whoever reads it. A configured device's catalogue is constant, as is another's id. */
    uint64_t id;                     /* tells it from another of the same name */
    struct pmc_registers *catalogue; /* NULL until a discovered device is enumerated */
    struct pmc_nic_state *nic_states;
    int failure; /* of the last scrape's enumeration or read */
    int fd;      /* -1 while closed */
    void *mapping;
    size_t mapping_size;
};

struct pmc_device *pmc_device_new(const struct pmc_source *source, const char *name);
void pmc_device_free(struct pmc_device *device);

/* Takes the reference over. Registers that keep their names keep their totals. */
void pmc_device_use_catalogue(struct pmc_device *device, struct pmc_registers *catalogue);

/* For a configured device; both may block. Opening an open one does nothing. */
bool pmc_device_open(struct pmc_device *device, struct pmc_error *error);
void pmc_device_close(struct pmc_device *device);

/* Fills the error for a source's errno, in an attempt to `verb`; yields false. */
bool pmc_device_failed(const struct pmc_device *device, const char *verb, int number,
                       struct pmc_error *error);

/* Borrowed until the next call, unless it is held. */
struct pmc_nic_state *pmc_device_nic_state(struct pmc_device *device, uint32_t nic_addr);
struct pmc_nic_state *pmc_nic_state_hold(struct pmc_nic_state *nic);
void pmc_nic_state_release(struct pmc_nic_state *nic);
