/*
 * The least that a scrape can cost: the kernel calls that fetch fresh values, and then a body that
 * is already written. Serves one connection at a time.
 *
 *     floor PORT counters CPU[/CGROUP/FOLDER]... <BODY
 *     floor PORT nics <BODY
 */
#include <err.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <net/if.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/uio.h>
#include <unistd.h>

#include <linux/ethtool.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>

#include "pmc/kernel.h"

enum { MOST_GROUPS = 1024, MOST_BYTES = 1 << 24, MOST_STATISTICS = 1024 };

struct floor {
    int leaders[MOST_GROUPS];
    int groups;
    int netlink;
    struct if_nameindex *devices;
    struct libdeflate_compressor *compressor;
    char body[MOST_BYTES], packed[MOST_BYTES];
    size_t size;
};

static long must(long result, const char *what)
{
    if (result < 0)
        err(1, "%s", what);
    return result;
}

static int open_counters(const char *place)
{
    static const int events[] = {PERF_COUNT_SW_PAGE_FAULTS, PERF_COUNT_SW_PAGE_FAULTS_MIN,
                                 PERF_COUNT_SW_PAGE_FAULTS_MAJ, PERF_COUNT_SW_CONTEXT_SWITCHES,
                                 PERF_COUNT_SW_CPU_MIGRATIONS};
    char *folder;
    int cpu = (int)strtol(place, &folder, 10), leader = -1;
    int cgroup = *folder ? (int)must(open(folder, O_RDONLY | O_CLOEXEC), folder) : -1;

    for (size_t i = 0; i < sizeof events / sizeof *events; i++) {
        struct perf_event_attr attr = {
            .size = sizeof attr,
            .type = PERF_TYPE_SOFTWARE,
            .config = events[i],
            .read_format =
                PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        };
        int fd =
            (int)must(pmc_perf_open(&attr, cgroup, cpu, leader, *folder ? PERF_FLAG_PID_CGROUP : 0),
                      "perf_event_open");

        if (leader < 0)
            leader = fd;
    }
    return leader;
}

static void read_links(int netlink)
{
    struct {
        struct nlmsghdr header;
        struct if_stats_msg message;
    } request = {{.nlmsg_len = sizeof request,
                  .nlmsg_type = RTM_GETSTATS,
                  .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP},
                 {.filter_mask = IFLA_STATS_FILTER_BIT(IFLA_STATS_LINK_64)}};
    struct nlmsghdr answer[32768 / sizeof(struct nlmsghdr)];

    must(send(netlink, &request, sizeof request, 0), "send");
    for (;;) {
        long left = must(recv(netlink, answer, sizeof answer, 0), "recv");

        for (struct nlmsghdr *part = answer; NLMSG_OK(part, left); part = NLMSG_NEXT(part, left)) {
            if (part->nlmsg_type == NLMSG_ERROR)
                errx(1, "the kernel refused RTM_GETSTATS");
            if (part->nlmsg_type == NLMSG_DONE)
                return;
        }
    }
}

static void read_statistics(int fd, const char *device)
{
    union {
        struct ethtool_stats head;
        __u64 room[MOST_STATISTICS];
    } statistics;
    struct ifreq request = {.ifr_data = (void *)&statistics};

    statistics.head = (struct ethtool_stats){.cmd = ETHTOOL_GSTATS};
    memccpy(request.ifr_name, device, 0, IFNAMSIZ);
    if (strcmp(device, "lo") != 0)
        must(ioctl(fd, SIOCETHTOOL, &request), device);
}

static void answer(struct floor *floor, int client, int gzip)
{
    char head[128];
    __u64 counts[8];
    struct iovec parts[] = {{head, 0}, {floor->body, floor->size}};

    for (int i = 0; i < floor->groups; i++)
        must(pmc_perf_read(floor->leaders[i], counts, sizeof counts), "read");
    if (floor->devices) {
        read_links(floor->netlink);
        for (struct if_nameindex *device = floor->devices; device->if_name; device++)
            read_statistics(floor->netlink, device->if_name);
    }
    if (gzip)
        parts[1] = (struct iovec){floor->packed,
                                  libdeflate_gzip_compress(floor->compressor, floor->body,
                                                           floor->size, floor->packed, MOST_BYTES)};
    parts[0].iov_len = snprintf(head, sizeof head, "HTTP/1.1 200 OK\r\nContent-Length: %zu\r\n\r\n",
                                parts[1].iov_len);
    must(writev(client, parts, 2), "writev");
}

static void serve(struct floor *floor, int port)
{
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    int listener = (int)must(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket");

    must(bind(listener, (struct sockaddr *)&address, sizeof address), "bind");
    must(listen(listener, 1), "listen");
    for (;;) {
        int client = (int)must(accept4(listener, NULL, NULL, SOCK_CLOEXEC), "accept");
        char request[1024];
        ssize_t size;

        while ((size = read(client, request, sizeof request)) > 0)
            answer(floor, client, memmem(request, size, "gzip", 4) != NULL);
        close(client);
    }
}

int main(int count, char **words)
{
    static struct floor floor;

    if (count < 3 || count - 3 > MOST_GROUPS)
        errx(2, "usage: floor PORT counters CPU... | floor PORT nics");
    floor.size = fread(floor.body, 1, sizeof floor.body, stdin);
    floor.compressor = libdeflate_alloc_compressor(1);
    for (int i = 3; i < count; i++)
        floor.leaders[floor.groups++] = open_counters(words[i]);
    if (strcmp(words[2], "nics") == 0) {
        floor.netlink =
            (int)must(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE), "socket");
        floor.devices = if_nameindex();
    }
    serve(&floor, (int)strtol(words[1], NULL, 10));
}
