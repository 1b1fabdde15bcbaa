/*
 * A stand-in for NIC drivers that are slow, overloaded or that refuse. Preloaded, it follows the
 * files in the folder that NIC_STANDIN names:
 *
 *     DEVICE    holds the milliseconds that reading that interface's ethtool statistics takes
 *     serial    if it is there, those reads wait for each other, as under the kernel's RTNL lock
 *     dropped   with `missed`, holds every interface's rx_dropped and rx_missed_errors
 *     log       gains a line for each ethtool request and each refused read
 *
 * And reading a file that holds the word EINVAL fails with that error.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/ethtool.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <pthread.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int open_file(const char *name, int flags)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", getenv("NIC_STANDIN"), name);
    return open(path, flags | O_CLOEXEC);
}

/* The number in a file, or -1 if there is no such file. */
static long number_in(const char *name)
{
    char text[32] = {0};
    int fd = open_file(name, O_RDONLY);
    if (fd < 0)
        return -1;
    long number = pread(fd, text, sizeof text - 1, 0) > 0 ? strtol(text, NULL, 10) : 0;
    close(fd);
    return number;
}

static void note(const char *what, unsigned number)
{
    int log = open_file("log", O_WRONLY | O_APPEND);
    dprintf(log, "%s %u\n", what, number);
    close(log);
}

/* In the order of arrival, which a mutex alone does not promise. */
static void delay_in_turn(long milliseconds)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t moved = PTHREAD_COND_INITIALIZER;
    static volatile unsigned tickets, serving;
    pthread_mutex_lock(&lock);
    for (unsigned ticket = tickets++; ticket != serving;)
        pthread_cond_wait(&moved, &lock);
    pthread_mutex_unlock(&lock);
    usleep(milliseconds > 0 ? milliseconds * 1000 : 0);
    pthread_mutex_lock(&lock);
    serving++;
    pthread_cond_broadcast(&moved);
    pthread_mutex_unlock(&lock);
}

int ioctl(int fd, unsigned long request, ...)
{
    va_list arguments;
    va_start(arguments, request);
    struct ifreq *argument = va_arg(arguments, void *);
    va_end(arguments);
    if (request == SIOCETHTOOL) {
        unsigned command = *(unsigned *)argument->ifr_data;
        note(argument->ifr_name, command);
        if (command == ETHTOOL_GSTATS && number_in("serial") >= 0)
            delay_in_turn(number_in(argument->ifr_name));
        else if (command == ETHTOOL_GSTATS)
            for (long waited = 0; waited < number_in(argument->ifr_name); waited += 10)
                usleep(10000);
    }
    return syscall(SYS_ioctl, fd, request, argument);
}

ssize_t read(int fd, void *buf, size_t nbytes)
{
    ssize_t length = syscall(SYS_read, fd, buf, nbytes);
    if (length != 7 || memcmp(buf, "EINVAL\n", 7) != 0)
        return length;
    note("refused", 0);
    errno = EINVAL;
    return -1;
}

static void overload(struct nlmsghdr *message)
{
    int length = NLMSG_PAYLOAD(message, sizeof(struct if_stats_msg));
    struct rtattr *attribute = (void *)((struct if_stats_msg *)NLMSG_DATA(message) + 1);
    for (; RTA_OK(attribute, length); attribute = RTA_NEXT(attribute, length)) {
        struct rtnl_link_stats64 stats;
        size_t size = offsetof(struct rtnl_link_stats64, tx_aborted_errors);
        if (attribute->rta_type != IFLA_STATS_LINK_64)
            continue;
        memcpy(&stats, RTA_DATA(attribute), size);
        stats.rx_dropped = number_in("dropped");
        stats.rx_missed_errors = number_in("missed");
        memcpy(RTA_DATA(attribute), &stats, size);
    }
}

ssize_t recvfrom(int fd, void *buf, size_t n, int flags, __SOCKADDR_ARG addr, socklen_t *addr_len)
{
    ssize_t length = syscall(SYS_recvfrom, fd, buf, n, flags, addr.__sockaddr__, addr_len);
    if (length <= 0 || !addr.__sockaddr__ || addr.__sockaddr__->sa_family != AF_NETLINK ||
        number_in("missed") < 0)
        return length;
    ssize_t left = length;
    for (struct nlmsghdr *message = buf; NLMSG_OK(message, left);
         message = NLMSG_NEXT(message, left))
        if (message->nlmsg_type == RTM_NEWSTATS)
            overload(message);
    return length;
}
