/* Keeps a request that meets a slow NIC from holding the loop. */
#pragma once

#include "api.h"

/* Runs the route's handler. If a device is slow, the request is handled anew once it has answered.
 */
bool pmc_handle_without_waiting(struct pmc_call *call, const struct pmc_route *route,
                                struct pmc_error *error);
