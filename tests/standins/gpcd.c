/*
 * A stand-in for Cray's gpcd driver, written from its published interface. Preloaded, it answers
 * the ioctls on the file that GPCD_STANDIN names, and refuses any that the driver would refuse.
 *
 * The file is sparse. It starts with the switches below, and holds each register at
 * NIC address * 2^27 + address. Each request adds a line of JSON to the file's name plus ".log".
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { FIRST_ADDRESS = 0x1000, NIC_SIZE = 1 << 27, NICS = 1 << 16, MOST_REGISTERS = 1552 };

struct switches {
    uint64_t legacy;    /* requests are numbered 1 to 5 */
    uint64_t advancing; /* counters grow with time */
    uint64_t hanging;   /* requests wait until this is cleared */
    uint64_t failure;   /* the errno of every request, or 0 */
    uint64_t delay;     /* the milliseconds that every request takes */
};

static struct switches read_switches(int fd)
{
    struct switches switches;
    return pread(fd, &switches, sizeof switches, 0) == sizeof switches ? switches
                                                                       : (struct switches){0};
}

static bool is_setup(uint64_t address)
{
    uint64_t gemini = address % 0x2000, aries = address % 0x80000;
    if (address >= 0x2000000 && address < 0x3800000 && aries >= 0x8240 && aries < 0x82c0)
        return true;
    return address >= 0x2000000 && address < 0x20c0000 &&
           ((gemini >= 0x1200 && gemini < 0x1220) || (gemini >= 0x1248 && gemini < 0x1268));
}

/* Each counter has a steady rate of its own, between 1,000 and 1,000,000 a second. */
static uint64_t advance(uint64_t address)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t rate = 1 + (address * UINT64_C(0x9e3779b97f4a7c15) >> 32) % 1000;
    return is_setup(address) ? 0 : rate * (now.tv_sec * 1000 + now.tv_nsec / 1000000);
}

/* The argument is taken apart by offsets, so that it owes nothing to the daemon's struct. */
static int transfer(int fd, bool writing, const char *argument, int log)
{
    uint32_t count, nic;
    uint64_t *addresses, *values;
    memcpy(&count, argument, 4);
    memcpy(&nic, argument + 4, 4);
    memcpy(&addresses, argument + 8, 8);
    memcpy(&values, argument + 16, 8);
    dprintf(log, "{\"request\": \"%s\", \"count\": %u, \"nic_addr\": %u}\n",
            writing ? "write" : "read", count, nic);
    if (count == 0 || count > MOST_REGISTERS || nic >= NICS)
        return EINVAL;

    bool advancing = read_switches(fd).advancing;
    for (uint32_t i = 0; i < count; i++) {
        if (addresses[i] < FIRST_ADDRESS || addresses[i] >= NIC_SIZE || addresses[i] % 8 != 0)
            return EINVAL;
        off_t offset = (off_t)nic * NIC_SIZE + addresses[i];
        uint64_t drift = advancing ? advance(addresses[i]) : 0;
        uint64_t stored = writing ? values[i] - drift : 0;
        if ((writing ? pwrite(fd, &stored, 8, offset) : pread(fd, &stored, 8, offset)) < 0)
            return errno;
        if (!writing)
            values[i] = stored + drift;
    }
    return 0;
}

static int answer(int fd, unsigned long number, const void *argument, int log)
{
    if (read_switches(fd).hanging)
        dprintf(log, "{\"request\": \"hung\"}\n");
    while (read_switches(fd).hanging)
        usleep(2000);
    struct switches switches = read_switches(fd);
    if (switches.delay)
        usleep(switches.delay * 1000);
    if (switches.failure || (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDWR)
        return switches.failure ? (int)switches.failure : EBADF;

    const uint64_t *words = argument;
    switch (number - (switches.legacy ? 0 : 0x6700)) {
    case 1:
        return transfer(fd, false, argument, log);
    case 2:
        return transfer(fd, true, argument, log);
    case 3:
        dprintf(log, "{\"request\": \"permit\", \"level\": %" PRIu64 ", \"job\": %" PRIu64 "}\n",
                words[0], words[1]);
        return words[0] <= 3 ? 0 : EINVAL;
    case 4:
        dprintf(log, "{\"request\": \"verbose\", \"value\": %d}\n", *(const int *)argument);
        return 0;
    case 5:
        dprintf(log, "{\"request\": \"stop_checking\"}\n");
        return 0;
    default:
        dprintf(log, "{\"request\": \"unknown\", \"number\": %lu}\n", number);
        return ENOTTY;
    }
}

int ioctl(int fd, unsigned long request, ...)
{
    va_list arguments;
    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);

    const char *path = getenv("GPCD_STANDIN");
    struct stat ours, theirs;
    if (!path || stat(path, &ours) != 0 || fstat(fd, &theirs) != 0 ||
        ours.st_dev != theirs.st_dev || ours.st_ino != theirs.st_ino)
        return syscall(SYS_ioctl, fd, request, argument);

    char name[PATH_MAX];
    snprintf(name, sizeof name, "%s.log", path);
    int log = open(name, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644);
    int number = answer(fd, request, argument, log);
    close(log);
    errno = number;
    return number ? -1 : 0;
}
