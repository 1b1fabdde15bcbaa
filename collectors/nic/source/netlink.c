#include "netlink.h"

#include <errno.h>

/* The kernel fills no more than this for one read of a dump. */
union buffer {
    struct nlmsghdr header;
    char bytes[32768];
};

struct mnl_socket *pmc_netlink_open(int bus)
{
    struct mnl_socket *socket = mnl_socket_open2(bus, SOCK_CLOEXEC);
    if (socket && mnl_socket_bind(socket, 0, MNL_SOCKET_AUTOPID) != 0) {
        mnl_socket_close(socket);
        return NULL;
    }
    return socket;
}

void pmc_netlink_close(struct mnl_socket *socket)
{
    if (socket)
        mnl_socket_close(socket);
}

int pmc_netlink_subscribe(struct mnl_socket *socket, unsigned group)
{
    return mnl_socket_setsockopt(socket, NETLINK_ADD_MEMBERSHIP, &group, sizeof group) ? errno : 0;
}

void *pmc_netlink_begin(union pmc_netlink_request *request, int type, int flags, size_t size)
{
    *request = (union pmc_netlink_request){.bytes = {0}};
    mnl_nlmsg_put_header(request);
    request->header.nlmsg_type = type;
    request->header.nlmsg_flags = NLM_F_REQUEST | flags;
    return mnl_nlmsg_put_extra_header(&request->header, size);
}

/* One datagram's length, or -1. Whatever is not the kernel's comes back empty. */
static int receive(struct mnl_socket *socket, union buffer *buffer, int flags)
{
    struct sockaddr_nl sender = {0};
    socklen_t size = sizeof sender;
    ssize_t length = recvfrom(mnl_socket_get_fd(socket), buffer, sizeof *buffer, flags | MSG_TRUNC,
                              (struct sockaddr *)&sender, &size);
    if (length > (ssize_t)sizeof *buffer) {
        errno = ENOBUFS;
        return -1;
    }
    if (length > 0 && sender.nl_pid != 0)
        return 0;
    return length;
}

int pmc_netlink_ask(struct mnl_socket *socket, const union pmc_netlink_request *request,
                    pmc_netlink_handler *handle, void *data)
{
    if (mnl_socket_sendto(socket, request, request->header.nlmsg_len) < 0)
        return errno;

    /* The answer is read to its end whatever happens, or it would pass for the next one. */
    int number = 0;
    union buffer buffer;
    for (;;) {
        int length = receive(socket, &buffer, 0);
        if (length < 0)
            return errno;
        for (const struct nlmsghdr *message = &buffer.header; mnl_nlmsg_ok(message, length);
             message = mnl_nlmsg_next(message, &length)) {
            if (message->nlmsg_flags & NLM_F_DUMP_INTR && !number)
                number = EAGAIN;
            bool last = message->nlmsg_type == NLMSG_DONE || message->nlmsg_type == NLMSG_ERROR;
            int result = last ? -*(int *)mnl_nlmsg_get_payload(message) : handle(message, data);
            if (result)
                number = result;
            if (last || !(message->nlmsg_flags & NLM_F_MULTI))
                return number;
        }
    }
}

int pmc_netlink_drain(struct mnl_socket *socket, pmc_netlink_handler *handle, void *data)
{
    int number = 0;
    union buffer buffer;
    for (;;) {
        int length = receive(socket, &buffer, MSG_DONTWAIT);
        if (length < 0 && errno != ENOBUFS)
            return errno == EAGAIN ? number : errno;
        if (length < 0)
            number = ENOBUFS;
        for (const struct nlmsghdr *message = &buffer.header; mnl_nlmsg_ok(message, length);
             message = mnl_nlmsg_next(message, &length)) {
            int result = handle(message, data);
            if (result)
                number = result;
        }
    }
}

const struct nlattr *pmc_netlink_find(const void *start, const void *end, int type)
{
    for (const struct nlattr *attribute = start;
         mnl_attr_ok(attribute, (const char *)end - (const char *)attribute);
         attribute = mnl_attr_next(attribute)) {
        if (mnl_attr_get_type(attribute) == type)
            return attribute;
    }
    return NULL;
}

const struct nlattr *pmc_netlink_attribute(const struct nlmsghdr *message, size_t size, int type)
{
    return pmc_netlink_find(mnl_nlmsg_get_payload_offset(message, size),
                            mnl_nlmsg_get_payload_tail(message), type);
}
