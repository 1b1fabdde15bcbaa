/* Requests and subscriptions over netlink. Each int is 0 or an errno. */
#pragma once

#include <libmnl/libmnl.h>

#include "pmc/util.h"

/* Room for any request of ours. */
union pmc_netlink_request {
    struct nlmsghdr header;
    char bytes[128];
};

typedef int pmc_netlink_handler(const struct nlmsghdr *message, void *data);

/* NULL, with errno, on failure. */
struct mnl_socket *pmc_netlink_open(int bus);
void pmc_netlink_close(struct mnl_socket *socket);
int pmc_netlink_subscribe(struct mnl_socket *socket, unsigned group);

/* Starts a request, and returns its zeroed family header of `size` bytes. */
void *pmc_netlink_begin(union pmc_netlink_request *request, int type, int flags, size_t size);
/* Handles each message of the answer. EAGAIN means that a dump raced with a change. */
int pmc_netlink_ask(struct mnl_socket *socket, const union pmc_netlink_request *request,
                    pmc_netlink_handler *handle, void *data);
/* Handles the notifications that have piled up. ENOBUFS means that some were lost. */
int pmc_netlink_drain(struct mnl_socket *socket, pmc_netlink_handler *handle, void *data);

/* The first attribute of a type from `start` up to `end`, or NULL. */
const struct nlattr *pmc_netlink_find(const void *start, const void *end, int type);
/* The same in a message whose family header has `size` bytes. */
const struct nlattr *pmc_netlink_attribute(const struct nlmsghdr *message, size_t size, int type);
