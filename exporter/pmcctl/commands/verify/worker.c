#include "worker.h"

#include <errno.h>
#include <netinet/ip.h>
#include <netinet/udp.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "pmc/cpus.h"
#include "pmc/duration.h"

enum { WARM_UP = 4, CPU_SETS = PMC_MAX_CPUS / CPU_SETSIZE };

bool pmc_work_instructions(uint64_t amount)
{
    uint64_t turns = amount / 2; /* each counts down, and branches back */

#if defined(__x86_64__)
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
#elif defined(__aarch64__)
    __asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(turns) : : "cc");
#elif defined(__powerpc64__)
    __asm__ volatile("1: addic. %0, %0, -1; bne 1b" : "+r"(turns) : : "cr0", "xer");
#else
    errno = ENOSYS;
#endif
    return turns == 0;
}

/* One page, given back and touched again, so that neither huge pages nor its size matter. */
bool pmc_work_page_faults(uint64_t amount)
{
    char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (page == MAP_FAILED)
        return false;
    for (; amount; amount--) {
        *(volatile char *)page = 1;
        madvise(page, 1, MADV_DONTNEED);
    }
    return !munmap(page, 1);
}

bool pmc_work_system_calls(uint64_t amount)
{
    for (; amount; amount--)
        syscall(SYS_getppid);
    return true;
}

/* From a socket to itself. */
bool pmc_work_datagrams(uint64_t amount)
{
    char payload[PMC_DATAGRAM_BYTES - sizeof(struct iphdr) - sizeof(struct udphdr)] = {0};
    struct sockaddr_in self = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct sockaddr *address = (struct sockaddr *)&self;
    socklen_t length = sizeof self;
    int fd = socket(AF_INET, SOCK_DGRAM, 0);
    bool sent = fd >= 0 && !bind(fd, address, length) && !getsockname(fd, address, &length) &&
                !connect(fd, address, length);

    /* Nobody reads them: the interface counts a packet before a full socket drops it. */
    for (; sent && amount; amount--)
        sent = send(fd, payload, sizeof payload, 0) == sizeof payload;
    return sent && !close(fd);
}

void pmc_outer_cpus(int cpus[2])
{
    cpu_set_t allowed[CPU_SETS] = {0};

    cpus[0] = cpus[1] = PMC_MAX(sched_getcpu(), 0);
    sched_getaffinity(0, sizeof allowed, allowed);
    for (int cpu = 0; cpu < PMC_MAX_CPUS; cpu++)
        if (CPU_ISSET_S(cpu, sizeof allowed, allowed)) {
            cpus[0] = PMC_MIN(cpus[0], cpu);
            cpus[1] = PMC_MAX(cpus[1], cpu);
        }
}

/* Answers each amount with an errno. */
static _Noreturn void serve(int socket, pmc_known_work *work)
{
    for (uint64_t amount; recv(socket, &amount, sizeof amount, 0) == sizeof amount;) {
        int number = work(amount) ? 0 : errno;

        send(socket, &number, sizeof number, MSG_NOSIGNAL);
    }
    _exit(0);
}

bool pmc_known_worker_run(const struct pmc_known_worker *worker, uint64_t amount,
                          struct pmc_error *error)
{
    uint64_t half = amount / 2;
    int cpus[2];

    pmc_outer_cpus(cpus);
    for (size_t i = 0; i < PMC_COUNT(cpus); i++) {
        cpu_set_t one[CPU_SETS] = {0};
        int number = ESRCH;

        CPU_SET_S(cpus[i], sizeof one, one);
        sched_setaffinity(worker->pid, sizeof one, one);
        send(worker->socket, &half, sizeof half, MSG_NOSIGNAL);
        recv(worker->socket, &number, sizeof number, 0);
        errno = number;
        if (number)
            return pmc_fail(error, PMC_UNSUPPORTED, "", "cannot do the work: %m");
    }
    return true;
}

bool pmc_known_worker_start(struct pmc_known_worker *worker, pmc_known_work *work,
                            struct pmc_error *error)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends))
        return pmc_fail(error, PMC_LIMIT, "raise `ulimit -n`", "cannot make a socket: %m");
    *worker = (struct pmc_known_worker){fork(), ends[0]};
    if (worker->pid == 0) {
        close(ends[0]);
        serve(ends[1], work);
    }
    if (worker->pid < 0)
        pmc_error_set(error, PMC_LIMIT, "raise `ulimit -u`", "cannot fork: %m");
    close(ends[1]);
    return worker->pid > 0 && pmc_known_worker_run(worker, WARM_UP, error);
}

int64_t pmc_known_worker_time(const struct pmc_known_worker *worker)
{
    struct timespec used;
    clockid_t clock;

    if (clock_getcpuclockid(worker->pid, &clock) || clock_gettime(clock, &used))
        return pmc_now();
    return used.tv_sec * PMC_SECOND + used.tv_nsec;
}

void pmc_known_worker_stop(struct pmc_known_worker *worker)
{
    if (worker->pid > 0 && !kill(worker->pid, SIGKILL))
        waitpid(worker->pid, NULL, 0);
    if (worker->pid)
        close(worker->socket);
    worker->pid = 0;
}
