#include "tests/unit/fake_kernel.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* An event with a ring gets a real descriptor, for epoll; the others' start above those. */
enum { FIRST_MADE_UP = 1024, SLOTS = 1 << 20, TIMES = 3, MOST_MEMBERS = 512 };

struct fake_kernel fake_kernel;

static struct fake_event *events[SLOTS];
static int lowest_free = FIRST_MADE_UP, end;

void fake_kernel_reset(void)
{
    assert(fake_kernel.open == 0);
    fake_kernel = (struct fake_kernel){0};
    end = 0;
}

struct fake_event *fake_kernel_next(const struct fake_event *event)
{
    for (int fd = event ? event->fd + 1 : 0; fd < end; fd++)
        if (events[fd])
            return events[fd];
    return NULL;
}

static bool is_hardware(const struct perf_event_attr *attr)
{
    return attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT;
}

static int refusal(const struct perf_event_attr *attr, int cpu, int leader)
{
    if (fake_kernel.descriptors && fake_kernel.open >= fake_kernel.descriptors)
        return EMFILE;
    if (cpu >= 0 && pmc_cpus_has(&fake_kernel.offline, cpu))
        return ENODEV;
    if (is_hardware(attr) && fake_kernel.unknown && attr->config == fake_kernel.unknown)
        return ENOENT;
    if (leader >= 0 && is_hardware(attr) && fake_kernel.counters &&
        events[leader]->members >= fake_kernel.counters)
        return EINVAL;
    return 0;
}

static int free_descriptor(const struct perf_event_attr *attr)
{
    if (attr->watermark)
        return eventfd(0, EFD_CLOEXEC);
    while (events[lowest_free])
        lowest_free++;
    return lowest_free;
}

int pmc_perf_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int leader,
                  unsigned long flags)
{
    if ((errno = refusal(attr, cpu, leader)))
        return -1;

    int fd = free_descriptor(attr);
    assert(fd >= 0 && fd < SLOTS - 1 && !events[fd]);
    events[fd] = malloc(sizeof *events[fd]);
    assert(events[fd]);
    *events[fd] = (struct fake_event){
        *attr, pid, cpu, flags, fd, leader < 0 ? fd : leader, .started = !attr->disabled};

    struct fake_event *head = events[events[fd]->leader];
    uint64_t *rates = reallocarray(head->rates, head->members + 1, sizeof *rates);
    assert(rates && head->cpu == cpu && head->pid == pid);
    head->rates = rates;
    head->rates[head->members++] = fake_rate(attr->config);
    end = PMC_MAX(end, fd + 1);
    fake_kernel.open++;
    return fd;
}

void pmc_perf_close(int fd)
{
    assert(events[fd]);
    free(events[fd]->rates);
    free(events[fd]);
    events[fd] = NULL;
    fake_kernel.open--;
    if (fd < FIRST_MADE_UP)
        close(fd);
    else
        lowest_free = PMC_MIN(lowest_free, fd);
}

static uint64_t count_of(const struct fake_event *leader, uint64_t rate)
{
    uint64_t count = rate * (leader->running - leader->fruitless);

    if (fake_kernel.off && rate == fake_rate(fake_kernel.off))
        return 0;
    if (fake_kernel.narrow && rate == fake_rate(fake_kernel.narrow))
        return count % (UINT64_C(1) << 48);
    return count;
}

const struct fake_event *fake_kernel_event(int fd)
{
    assert(events[fd]);
    return events[fd];
}

uint64_t fake_event_count(const struct fake_event *event)
{
    return count_of(events[event->leader], fake_rate(event->attr.config));
}

static size_t put_group(const struct fake_event *leader, uint64_t *words)
{
    size_t members = leader->dead ? 1 : leader->members;

    words[0] = members;
    words[1] = leader->enabled;
    words[2] = leader->running;
    for (size_t i = 0; i < members; i++)
        words[TIMES + i] = count_of(leader, leader->rates[i]);
    return (TIMES + members) * sizeof *words;
}

ssize_t pmc_perf_read(int fd, void *buffer, size_t size)
{
    const struct fake_event *event = events[fd], *leader = events[event->leader];

    fake_kernel.reads++;
    if (event->pid == 0) /* the reader's own thread has run to get here */
        fake_event_pass(events[event->leader], 1000, 1000);
    if (fake_kernel.read_error) {
        errno = fake_kernel.read_error;
        return -1;
    }
    if (event->attr.read_format & PERF_FORMAT_GROUP) {
        assert(size >= (TIMES + leader->members) * sizeof(uint64_t));
        return (ssize_t)put_group(leader, buffer);
    }
    *(uint64_t *)buffer = fake_event_count(event);
    return sizeof(uint64_t);
}

int pmc_perf_ioctl(int fd, unsigned long request, unsigned long argument)
{
    if (fake_kernel.stall)
        usleep(fake_kernel.stall);
    if (request == PERF_EVENT_IOC_ENABLE || request == PERF_EVENT_IOC_DISABLE)
        events[fd]->started = request == PERF_EVENT_IOC_ENABLE;
    else if (request == PERF_EVENT_IOC_ID)
        *(uint64_t *)argument = fd; // NOLINT(performance-no-int-to-ptr): as the kernel takes it
    else if (request == PERF_EVENT_IOC_SET_OUTPUT)
        events[fd]->page = events[argument]->page;
    return 0;
}

struct perf_event_mmap_page *pmc_perf_map(int fd, size_t size)
{
    struct perf_event_mmap_page *page = calloc(1, size);

    assert(page);
    page->data_offset = sysconf(_SC_PAGESIZE);
    page->data_size = size - page->data_offset;
    return events[fd]->page = page;
}

void pmc_perf_unmap(struct perf_event_mmap_page *page, size_t size PMC_UNUSED)
{
    free(page);
}

void fake_event_pass(struct fake_event *event, uint64_t enabled, uint64_t running)
{
    if (event->leader != event->fd || !event->started || event->dead)
        return;
    event->enabled += enabled;
    event->running += running;
}

void fake_kernel_pass(uint64_t enabled, uint64_t running)
{
    fake_kernel.now += enabled;
    for (struct fake_event *event = NULL; (event = fake_kernel_next(event));)
        fake_event_pass(event, enabled, is_hardware(&event->attr) ? running : enabled);
}

void fake_kernel_unplug(int cpu)
{
    pmc_cpus_add(&fake_kernel.offline, cpu);
    for (struct fake_event *event = NULL; (event = fake_kernel_next(event));)
        event->dead |= event->cpu == cpu && !event->attr.inherit;
}

void fake_kernel_plug(int cpu)
{
    struct pmc_cpus one = {0};

    pmc_cpus_add(&one, cpu);
    pmc_cpus_subtract(&fake_kernel.offline, &one);
}

bool fake_event_fire(const struct fake_event *event)
{
    struct perf_event_mmap_page *page = event->page;
    uint64_t record[2 + TIMES + MOST_MEMBERS] = {0, event->fd};
    size_t size = 2 * sizeof *record + put_group(events[event->leader], record + 2);
    struct perf_event_header header = {.type = PERF_RECORD_SAMPLE, .size = size};
    uint64_t head = page->data_head;

    if (head + size - __atomic_load_n(&page->data_tail, __ATOMIC_ACQUIRE) >= page->data_size)
        return false;
    memcpy(record, &header, sizeof header);
    for (size_t at = 0; at < size; at += sizeof *record)
        memcpy((char *)page + page->data_offset + (head + at) % page->data_size,
               (char *)record + at, sizeof *record);
    __atomic_store_n(&page->data_head, head + size, __ATOMIC_RELEASE);
    return true;
}
