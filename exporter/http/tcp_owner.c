#include "tcp_owner.h"

#include <netinet/in.h>
#include <string.h>
#include <unistd.h>

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>

static bool describe_end(int fd, bool theirs, uint8_t *family, __be16 *port, __be32 *address)
{
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } end = {0};
    socklen_t size = sizeof end;
    int status = theirs ? getpeername(fd, &end.any, &size) : getsockname(fd, &end.any, &size);

    if (status != 0)
        return false;
    *family = end.any.sa_family;
    *port = end.v4.sin_port; /* which lies in the same place in both */
    if (*family == AF_INET)
        memcpy(address, &end.v4.sin_addr, sizeof end.v4.sin_addr);
    else
        memcpy(address, &end.v6.sin6_addr, sizeof end.v6.sin6_addr);
    return true;
}

bool pmc_tcp_owner(int fd, uid_t *uid)
{
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } question = {
        {.nlmsg_len = sizeof question,
         .nlmsg_type = SOCK_DIAG_BY_FAMILY,
         .nlmsg_flags = NLM_F_REQUEST},
        {.sdiag_protocol = IPPROTO_TCP,
         .id.idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}},
    };
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg body;
    } answer = {0};
    struct inet_diag_sockid *id = &question.body.id;
    uint8_t *family = &question.body.sdiag_family;
    int diagnosis;

    if (!describe_end(fd, true, family, &id->idiag_sport, id->idiag_src) ||
        !describe_end(fd, false, family, &id->idiag_dport, id->idiag_dst))
        return false;
    diagnosis = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (diagnosis < 0)
        return false;
    if (send(diagnosis, &question, sizeof question, 0) > 0)
        recv(diagnosis, &answer, sizeof answer, MSG_DONTWAIT);
    close(diagnosis);

    /* A closed socket has no inode and shows as root's. With no match, a listener may answer. */
    *uid = answer.body.idiag_uid;
    return answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY && answer.body.idiag_inode &&
           answer.body.id.idiag_dport == id->idiag_dport;
}
