/* Whose the other end of a loopback connection is. Good for sharing fairly, not for trusting. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* False if the kernel will not say, or the other end has been closed. */
bool pmc_loopback_owner(int fd, uid_t *uid);
