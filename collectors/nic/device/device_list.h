/* The devices that a source has discovered. One thread has the list at a time. */
#pragma once

#include "device.h"

struct pmc_device_list {
    atomic_uint references;
    const struct pmc_source *source;
    char *folder; /* the source's, as a whole path, or NULL */
    struct pmc_nic_filter *filter;
    struct pmc_device *devices; /* a hash table by id */
    bool listed;   /* a source that follows changes has every device under this filter */
    void *private; /* the source's */
};

struct pmc_device_list *pmc_device_list_new(const struct pmc_source *source, const char *sysfs);
void pmc_device_list_release(struct pmc_device_list *list);

struct pmc_device *pmc_device_list_get(const struct pmc_device_list *list, uint64_t id);
/* Adds or renames a device, as far as the filter admits it. Returns 0 or an errno. */
int pmc_device_list_see(struct pmc_device_list *list, uint64_t id, const char *name);
void pmc_device_list_remove(struct pmc_device_list *list, uint64_t id);
/* A full listing goes between these two, and whatever it did not see is removed. */
void pmc_device_list_begin(struct pmc_device_list *list);
void pmc_device_list_end(struct pmc_device_list *list);
