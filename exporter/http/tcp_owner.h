/* Which user has the other end of a TCP connection, if that end is in our network namespace. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* False if the other end is elsewhere or has been closed, or if the kernel will not say. */
bool pmc_tcp_owner(int fd, uid_t *uid);
