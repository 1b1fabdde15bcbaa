/*
 * burst MILLISECONDS PAGES PACKETS: in each of that many milliseconds takes so many page faults
 * and sends so many packets of 1,000 bytes over loopback. It begins when its input ends, and prints
 * the Unix time at which each millisecond's work was done.
 */
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { LONGEST = 10000, PAYLOAD = 1000 - 28 /* less the IP and UDP headers */ };

static double times[LONGEST];

static int connect_to_self(void)
{
    struct sockaddr_in self = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct sockaddr *address = (struct sockaddr *)&self;
    socklen_t length = sizeof self;
    int fd = socket(AF_INET, SOCK_DGRAM, 0);

    if (bind(fd, address, length) || getsockname(fd, address, &length) ||
        connect(fd, address, length))
        exit(1);
    return fd;
}

static void work(volatile char *page, long pages, int fd, long packets)
{
    char payload[PAYLOAD] = {0};

    for (long i = 0; i < pages; i++) {
        *page = 1;
        madvise((void *)page, 1, MADV_DONTNEED);
    }
    for (long i = 0; i < packets; i++)
        if (send(fd, payload, PAYLOAD, 0) != PAYLOAD || recv(fd, payload, PAYLOAD, 0) != PAYLOAD)
            exit(1);
}

int main(int argc, char **argv)
{
    long length = argc == 4 ? strtol(argv[1], NULL, 10) : 0;
    char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), byte;
    int fd = connect_to_self();
    struct timespec due, now;

    if (length < 1 || length > LONGEST || page == MAP_FAILED)
        return 2;
    long pages = strtol(argv[2], NULL, 10), packets = strtol(argv[3], NULL, 10);
    puts("ready");
    fflush(stdout);
    while (read(STDIN_FILENO, &byte, 1) > 0)
        continue;

    clock_gettime(CLOCK_MONOTONIC, &due);
    for (long i = 0; i < length; i++) {
        work(page, pages, fd, packets);
        clock_gettime(CLOCK_REALTIME, &now);
        times[i] = (double)now.tv_sec + (double)now.tv_nsec / 1e9;
        due.tv_sec += (due.tv_nsec + 1000000) / 1000000000;
        due.tv_nsec = (due.tv_nsec + 1000000) % 1000000000;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
    }
    for (long i = 0; i < length; i++)
        printf("%.6f\n", times[i]);
    return 0;
}
