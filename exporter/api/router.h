/* From a request to its route, through the guard, to its handler. */
#pragma once

#include "exporter/http/message.h"

/* A pmc_handler; `daemon` is the struct pmc_daemon. */
void pmc_route_request(void *daemon, const struct pmc_request *request,
                       struct pmc_response *response);
