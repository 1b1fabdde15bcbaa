/* The check of the `ipc` preset on the whole host, which has other registers than a process. */
#pragma once

#include "run.h"

bool pmc_check_ipc(struct pmc_check_run *run);
