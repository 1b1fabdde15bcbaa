#include "thread_counters.h"

#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <unistd.h>

#include "arch.h"
#include "pmc/kernel.h"

/* Set only while this thread reads counters from user space. */
static _Thread_local sigjmp_buf *volatile way_out;

/* Access can be withdrawn at any moment, with no word in the page, and then the CPU faults. */
static void on_fault(int number, siginfo_t *info PMC_UNUSED, void *context)
{
    pthread_sigmask(SIG_SETMASK, &((ucontext_t *)context)->uc_sigmask, NULL);
    if (way_out)
        siglongjmp(*way_out, 1);
    signal(number, SIG_DFL);
    raise(number);
}

static void catch_faults(void)
{
    const struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};

    sigaction(PMC_USER_READ_FAULT, &action, NULL);
}

bool pmc_thread_counters_plan(struct pmc_thread_counters_plan *plan,
                              struct pmc_catalogue *catalogue, int cpu, struct pmc_error *error)
{
    struct pmc_encoding encodings[PMC_PAIR];

    if (!pmc_ipc_encodings(catalogue, PMC_LEVEL_USER, cpu, encodings, error))
        return false;
    for (int i = 0; i < PMC_PAIR; i++) {
        plan->attrs[i] = encodings[i].attr;
        plan->attrs[i].config1 |= PMC_USER_READ_CONFIG1;
        plan->attrs[i].read_format =
            PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    }
    plan->attrs[0].pinned = plan->attrs[0].disabled = true;
    return true;
}

bool pmc_thread_counters_open(struct pmc_thread_counters *counters,
                              const struct pmc_thread_counters_plan *plan)
{
    for (int i = 0; i < PMC_PAIR; i++) {
        int fd = pmc_perf_open(&plan->attrs[i], 0, -1, i ? counters->fds[0] : -1, 0);

        if (fd < 0)
            break;
        counters->fds[i] = fd;
        counters->pages[i] = pmc_perf_map(fd, getpagesize());
        if (counters->pages[i])
            catch_faults();
        counters->opened++;
    }
    if (counters->opened == PMC_PAIR &&
        pmc_perf_ioctl(counters->fds[0], PERF_EVENT_IOC_ENABLE, 0) == 0)
        return true;

    int number = errno;
    pmc_thread_counters_close(counters);
    errno = number;
    return false;
}

void pmc_thread_counters_close(struct pmc_thread_counters *counters)
{
    while (counters->opened > 0) {
        int i = --counters->opened;

        if (counters->pages[i])
            pmc_perf_unmap(counters->pages[i], getpagesize());
        pmc_perf_close(counters->fds[i]);
    }
}

/* The kernel moves `lock` whenever it touches the counter, and only ever from this CPU. */
static bool read_page(const volatile struct perf_event_mmap_page *page, uint64_t *value)
{
    uint32_t sequence;

    if (!page)
        return false;
    do {
        sequence = page->lock;
        uint32_t index = page->index;
        if (!page->cap_user_rdpmc || index == 0)
            return false;

        unsigned spare = 64 - page->pmc_width;
        *value = page->offset;
        *value += (int64_t)(pmc_arch_counter(index - 1) << spare) >> spare;
    } while (page->lock != sequence);
    return true;
}

static bool read_pages(const struct pmc_thread_counters *counters, struct pmc_counts *counts)
{
    sigjmp_buf refused;

    if (sigsetjmp(refused, false)) {
        way_out = NULL;
        return false;
    }
    way_out = &refused;
    bool seen = read_page(counters->pages[0], &counts->values[0]) &&
                read_page(counters->pages[1], &counts->values[1]);
    way_out = NULL;
    return seen;
}

bool pmc_thread_counters_read(const struct pmc_thread_counters *counters,
                              enum pmc_counter_choice how, struct pmc_counts *counts)
{
    struct {
        uint64_t members;
        struct pmc_counts counts;
    } group;

    if (how == PMC_COUNTER_NONE || !counters->opened)
        return false;
    if (how == PMC_COUNTER_RDPMC)
        return read_pages(counters, counts);
    if (pmc_perf_read(counters->fds[0], &group, sizeof group) != sizeof group ||
        group.members != PMC_PAIR)
        return false;
    *counts = group.counts;
    return true;
}

bool pmc_thread_counters_refusal(const struct pmc_host *host, int number, struct pmc_error *error)
{
    return pmc_host_refusal(host, "instructions and cycles", number, error);
}

bool pmc_thread_counters_starved(struct pmc_error *error)
{
    return pmc_fail(error, PMC_STARVED, "stop a group or another profiler, or lengthen period",
                    "instructions and cycles got no time on the PMU");
}

bool pmc_thread_counters_rdpmc_denied(struct pmc_error *error)
{
    return pmc_fail(error, PMC_UNSUPPORTED, PMC_USER_READ_HINT,
                    "the kernel does not let user space read the counters");
}

/* Where the pair got no turn, the page's word is all that there is to go by. */
static bool allows_rdpmc(const struct pmc_thread_counters *counters)
{
    struct pmc_counts counts;

    if (pmc_thread_counters_read(counters, PMC_COUNTER_RDPMC, &counts))
        return true;
    return pmc_thread_counters_read(counters, PMC_COUNTER_READ, &counts) && !counts.running &&
           counters->pages[0] && counters->pages[0]->cap_user_rdpmc;
}

enum pmc_counter_choice pmc_thread_counters_probe(const struct pmc_host *host,
                                                  struct pmc_catalogue *catalogue, int cpu,
                                                  struct pmc_error *error)
{
    struct pmc_thread_counters_plan plan;
    struct pmc_thread_counters counters = {0};

    if (!pmc_thread_counters_plan(&plan, catalogue, cpu, error))
        return PMC_COUNTER_NONE;
    plan.attrs[0].pinned = false;
    if (!pmc_thread_counters_open(&counters, &plan)) {
        pmc_thread_counters_refusal(host, errno, error);
        return PMC_COUNTER_NONE;
    }
    bool direct = allows_rdpmc(&counters);
    pmc_thread_counters_close(&counters);
    if (direct)
        return PMC_COUNTER_RDPMC;
    pmc_thread_counters_rdpmc_denied(error);
    return PMC_COUNTER_READ;
}
