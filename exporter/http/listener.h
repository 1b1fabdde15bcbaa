/* Listening sockets. Each function returns a descriptor, or -1. */
#pragma once

#include "pmc/error.h"

/* HOST:PORT, [IPV6]:PORT, or :PORT for every address of both families. */
int pmc_listen_tcp(const char *address, struct pmc_error *error);
/* Open to every local user. Takes over a stale socket, and leaves anything else at the path be. */
int pmc_listen_unix(const char *path, struct pmc_error *error);
