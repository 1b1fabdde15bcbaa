/* What a set's worker does for each call. The arguments are in the set. */
#pragma once

#include "device_set.h"

bool pmc_task_refresh(struct pmc_device_set *set, struct pmc_error *error);
bool pmc_task_read_all(struct pmc_device_set *set, struct pmc_error *error);
bool pmc_task_find(struct pmc_device_set *set, struct pmc_error *error);
bool pmc_task_read(struct pmc_device_set *set, struct pmc_error *error);
bool pmc_task_write(struct pmc_device_set *set, struct pmc_error *error);
bool pmc_task_tell_driver(struct pmc_device_set *set, struct pmc_error *error);

/* Makes room in the set's batch, and sets its count. For the set's owner. */
bool pmc_batch_resize(struct pmc_device_set *set, size_t count);
