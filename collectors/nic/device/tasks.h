/* What a bank's worker does for each call. The arguments are in the bank. */
#pragma once

#include "device_set.h"

bool pmc_task_refresh(struct pmc_bank *bank, struct pmc_error *error);
bool pmc_task_read_all(struct pmc_bank *bank, struct pmc_error *error);
bool pmc_task_find(struct pmc_bank *bank, struct pmc_error *error);
bool pmc_task_read(struct pmc_bank *bank, struct pmc_error *error);
bool pmc_task_write(struct pmc_bank *bank, struct pmc_error *error);
bool pmc_task_order(struct pmc_bank *bank, struct pmc_error *error);

/* Makes room in the bank's batch, and sets its count. For the bank's owner. */
bool pmc_batch_resize(struct pmc_bank *bank, size_t count);
