/* A device's own life. It belongs to whoever has its set, or to a configuration before that. */
#pragma once

#include "source.h"

struct pmc_device *pmc_device_new(const struct pmc_source *source, const char *name);
void pmc_device_free(struct pmc_device *device);

bool pmc_device_rename(struct pmc_device *device, const char *name);
/* Takes the reference over, and forgets the states. */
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
