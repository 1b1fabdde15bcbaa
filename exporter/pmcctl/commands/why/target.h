/* From what the user calls the target to its cgroup or its process. */
#pragma once

#include "inquiry.h"

/*
 * Sets the inquiry's `cgroup` and `pid`, and the answer's "target". `host` is the answer to GET
 * host. If it fails and leaves the error unset, the fleet's call says why.
 */
bool pmc_target_find(struct pmc_inquiry *inquiry, const struct pmc_invocation *invocation,
                     const json_t *host, struct pmc_error *error);
