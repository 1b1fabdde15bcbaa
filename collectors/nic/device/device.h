/* One device: its name, its catalogue, and what its registers last read. */
#pragma once

#include <pthread.h>

#include "pmc/duration.h"
#include "source.h"

#define PMC_DEVICE_WAIT (3 * PMC_SECOND) /* the longest that the loop waits for one */
#define PMC_DEVICE_IDLE 0
#define PMC_DEVICE_BUSY UINT64_MAX

enum { PMC_STALE_CATALOGUE = 1, PMC_STALE_LINKS = 2, PMC_STALE_ALL = 3 };

/* The registers of one device at one NIC address, for as long as its catalogue stays the same. */
struct pmc_nic_state {
    atomic_uint references;
    uint32_t nic_addr;
    bool written; /* to, so its contents may not follow from an earlier state's */
    bool dropped; /* by its device, which now has another */
    struct pmc_nic_state *next;
    size_t count;
    /* Where reads go. Once it is sampled, that is not `states`, and each call copies them there. */
    struct pmc_mmr_state *live;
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
    const char *sysfs;         /* borrowed, for a configured device */
    json_t *filled;            /* what `settings` borrows from */
    struct pmc_settings settings;

    /* For whoever has its list. */
    UT_hash_handle hh;
    bool seen; /* by the listing in progress */

    /* For any thread. */
    atomic_uint references;
    atomic_bool removed;  /* from its list or from the configuration */
    pthread_mutex_t lock; /* held by a worker or a sampler while it works on the device */
    atomic_uint stale;    /* what may have changed since it was last asked for */
    _Atomic uint64_t use; /* idle; busy, while a worker has it; or the round that it is queued in */
    _Atomic int64_t read_duration; /* in its last round */

    /* For its worker while it is busy, and otherwise for whoever has its list or its set. A
     * configured device's catalogue is constant, as is a discovered one's id. */
    uint64_t id;                     /* tells it from another of the same name */
    struct pmc_registers *catalogue; /* NULL until a discovered device is enumerated */
    struct pmc_nic_state *nic_states;
    struct pmc_link *links;
    uint64_t round;      /* the last that it finished */
    int64_t last_served; /* when a scrape last had its values in time */
    int failure;         /* of the last scrape's enumeration or read */
    int fd;              /* -1 while closed */
    void *mapping;
    size_t mapping_size;
    size_t mapping_offset; /* of address 0 */
};

struct pmc_device *pmc_device_new(const struct pmc_source *source, const char *name);
struct pmc_device *pmc_device_hold(struct pmc_device *device);
void pmc_device_release(struct pmc_device *device);

/* A worker's time with a device, which keeps samplers out, and ends by publishing their reads. */
void pmc_device_enter(struct pmc_device *device);
void pmc_device_leave(struct pmc_device *device);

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
