#include "job_records.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "pmc/duration.h"
#include "pmc/file.h"
#include "pmc/kernel.h"

#define MOVE_TRACEPOINT "cgroup:cgroup_attach_task"
/* The inode numbers of the first namespaces, which the kernel fixes. */
#define FIRST_PID_NAMESPACE    0xEFFFFFFCU
#define FIRST_CGROUP_NAMESPACE 0xEFFFFFFBU

/* A fork or an exit takes 32 bytes, and the loop is woken for every 32 of them. */
enum { RING_BYTES = 64 << 10, WAKE_BYTES = 1 << 10, LONGEST_RECORD = 2 << 10 };

struct ring {
    struct perf_event_mmap_page *page;
    uint64_t head, tail;
    uint64_t next_time; /* of the record at `tail` */
};

struct pmc_task_records {
    LIST_HEAD(, pmc_task_listener) listeners;
    struct pmc_watch watch;
    struct perf_event_attr attr;
    struct pmc_tracepoint_refs tracepoint;
    int root_at, pid_at, path_at; /* within the tracepoint's data */
    int hierarchy;                /* the id of the one that has perf_event */
    unsigned generation;
    bool whole; /* every online CPU has its ring */
    size_t ring_count;
    struct ring rings[];
};

union kernel_record {
    struct perf_event_header header;
    struct {
        struct perf_event_header header;
        uint32_t pid, parent, tid, parent_tid;
        uint64_t time;
    } task;
    struct {
        struct perf_event_header header;
        uint64_t time;
        uint32_t size;
        char data[LONGEST_RECORD];
    } move;
};

static size_t mapping_size(void)
{
    size_t page = sysconf(_SC_PAGESIZE);

    return page + PMC_MAX(page, RING_BYTES);
}

static bool is_first_namespace(const char *procfs, const char *name, ino_t first)
{
    char path[PATH_MAX];
    struct stat about;

    snprintf(path, sizeof path, "%s/self/ns/%s", procfs, name);
    return stat(path, &about) == 0 && about.st_ino == first;
}

static void add_moves(struct pmc_task_records *records, struct pmc_groups *groups)
{
    const char *procfs = groups->host->procfs, *line;
    struct pmc_event *event;
    struct pmc_error ignored;
    char text[2048] = "";

    records->root_at = pmc_tracepoint_field(groups->catalogue, MOVE_TRACEPOINT, "dst_root");
    records->pid_at = pmc_tracepoint_field(groups->catalogue, MOVE_TRACEPOINT, "pid");
    records->path_at = pmc_tracepoint_field(groups->catalogue, MOVE_TRACEPOINT, "dst_path");
    if (records->root_at < 0 || records->pid_at < 0 || records->path_at < 0 ||
        !is_first_namespace(procfs, "pid", FIRST_PID_NAMESPACE) ||
        !is_first_namespace(procfs, "cgroup", FIRST_CGROUP_NAMESPACE) ||
        !(event = pmc_event_resolve(groups->catalogue, MOVE_TRACEPOINT, PMC_LEVEL_ALL, &ignored)))
        return;

    records->attr = event->encodings[0].attr;
    free(event);
    pmc_tracepoints_hold(
        &records->tracepoint,
        &(struct pmc_set){.counters = groups->counters,
                          .events = &(struct pmc_set_event){.attr = &records->attr},
                          .count = 1});
    records->attr.sample_period = 1;
    records->attr.sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_RAW;
    pmc_read_text(text, sizeof text, "%s/cgroups", procfs);
    if ((line = strstr(text, "\nperf_event\t")))
        records->hierarchy = (int)strtol(strchr(line, '\t'), NULL, 10);
}

/* The mapping keeps the event open, and so on the loop, until it is unmapped. */
static void open_rings(struct pmc_task_records *records, struct pmc_host *host)
{
    records->generation = host->generation;
    records->whole = true;
    pmc_cpus_foreach(cpu, &host->online) {
        bool room = records->ring_count < pmc_cpus_count(&host->possible);
        int fd = room ? pmc_perf_open(&records->attr, -1, cpu, -1, 0) : -1;
        struct perf_event_mmap_page *page = fd < 0 ? NULL : pmc_perf_map(fd, mapping_size());
        struct pmc_error ignored;

        if (page) {
            records->rings[records->ring_count++] = (struct ring){.page = page};
            pmc_loop_watch(host->loop, fd, &records->watch, &ignored);
        }
        if (fd >= 0)
            pmc_perf_close(fd);
        records->whole &= page != NULL;
    }
}

static void close_rings(struct pmc_task_records *records)
{
    while (records->ring_count)
        pmc_perf_unmap(records->rings[--records->ring_count].page, mapping_size());
}

static void on_records(void *groups)
{
    pmc_task_records_read(groups);
}

bool pmc_task_records_join(struct pmc_groups *groups, struct pmc_task_listener *listener)
{
    struct pmc_task_records *records;

    pmc_task_records_read(groups); /* what came before is not for the newcomer */
    if (!(records = groups->task_records)) {
        records = groups->task_records = calloc(
            1, sizeof *records + pmc_cpus_count(&groups->host->possible) * sizeof(struct ring));
        if (!records)
            return false;
        records->watch = (struct pmc_watch){.ready = on_records, .data = groups};
        records->attr = pmc_dummy_event;
        add_moves(records, groups);
        records->attr.disabled = 0;
        records->attr.task = records->attr.watermark = records->attr.use_clockid = 1;
        records->attr.wakeup_watermark = WAKE_BYTES;
        records->attr.clockid = CLOCK_MONOTONIC;
        open_rings(records, groups->host);
    }
    LIST_INSERT_HEAD(&records->listeners, listener, link);
    return true;
}

void pmc_task_records_leave(struct pmc_groups *groups, struct pmc_task_listener *listener)
{
    struct pmc_task_records *records = groups->task_records;

    LIST_REMOVE(listener, link);
    if (!LIST_EMPTY(&records->listeners))
        return;
    close_rings(records);
    pmc_tracepoints_release(&records->tracepoint, groups->counters);
    free(records);
    groups->task_records = NULL;
}

bool pmc_task_records_show_moves(const struct pmc_groups *groups)
{
    return groups->task_records->whole && groups->task_records->attr.type == PERF_TYPE_TRACEPOINT;
}

/* Copies the start of the record at the tail, which may wrap. */
static void peek(const struct ring *ring, union kernel_record *record, size_t size)
{
    const char *data = (const char *)ring->page + ring->page->data_offset;
    size_t at = ring->tail % ring->page->data_size;
    size_t first = PMC_MIN(size, ring->page->data_size - at);

    memcpy(mempcpy(record, data + at, first), data, size - first);
}

static void find_next_time(struct ring *ring)
{
    union kernel_record record;

    ring->next_time = UINT64_MAX;
    if (ring->tail == ring->head)
        return;
    peek(ring, &record, sizeof record.header);
    peek(ring, &record, PMC_MIN(record.header.size, sizeof record.task));
    if (record.header.type == PERF_RECORD_FORK || record.header.type == PERF_RECORD_EXIT)
        ring->next_time = record.task.time;
    else
        ring->next_time = record.header.type == PERF_RECORD_SAMPLE ? record.move.time : 0;
}

static void announce(struct pmc_task_records *records, struct pmc_task_record record)
{
    struct pmc_task_listener *listener;

    LIST_FOREACH(listener, &records->listeners, link)
        listener->hear(listener, &record);
}

static int32_t field_at(const union kernel_record *record, int offset)
{
    int32_t value;

    memcpy(&value, record->move.data + offset, sizeof value);
    return value;
}

static void take_record(struct pmc_task_records *records, struct ring *ring)
{
    union kernel_record record;
    uint32_t type;

    peek(ring, &record, sizeof record.header);
    peek(ring, &record, PMC_MIN(record.header.size, sizeof record));
    ring->tail += record.header.size;
    type = record.header.type;

    if (type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT) {
        announce(records, (struct pmc_task_record){
                              .what = type == PERF_RECORD_FORK ? PMC_TASK_FORKED : PMC_TASK_EXITED,
                              .thread = (pid_t)record.task.tid,
                              .process = (pid_t)record.task.pid,
                              .parent = (pid_t)record.task.parent});
    } else if (type == PERF_RECORD_SAMPLE &&
               field_at(&record, records->root_at) == records->hierarchy) {
        size_t path = field_at(&record, records->path_at) & 0xffff; /* its length is above */

        record.move.data[LONGEST_RECORD - 1] = '\0';
        announce(records, (struct pmc_task_record){.what = PMC_TASK_MOVED,
                                                   .thread = field_at(&record, records->pid_at),
                                                   .cgroup = record.move.data +
                                                             PMC_MIN(path, LONGEST_RECORD - 1)});
    }
}

/* Takes records up to `now`: whatever led to one of those is in some ring by then. */
static bool merge_rings(struct pmc_task_records *records, uint64_t now)
{
    struct ring *end = records->rings + records->ring_count;
    bool any = false, full = false;

    for (struct ring *ring = records->rings; ring < end; ring++) {
        ring->head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
        find_next_time(ring);
    }
    for (struct ring *first = NULL;; first = NULL, any = true) {
        for (struct ring *ring = records->rings; ring < end; ring++)
            if (ring->next_time <= now && (!first || ring->next_time < first->next_time))
                first = ring;
        if (!first)
            break;
        take_record(records, first);
        find_next_time(first);
    }

    /* The kernel tells of a loss only with its next record, so judge by the room that was left. */
    for (struct ring *ring = records->rings; any && ring < end; ring++) {
        uint64_t before = ring->page->data_tail;

        __atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_SEQ_CST);
        full |= __atomic_load_n(&ring->page->data_head, __ATOMIC_SEQ_CST) - before >
                ring->page->data_size - LONGEST_RECORD;
    }
    if (full)
        announce(records, (struct pmc_task_record){.what = PMC_TASK_RECORDS_LOST});
    return any;
}

void pmc_task_records_read(struct pmc_groups *groups)
{
    struct pmc_task_records *records = groups->task_records;
    bool any = records && merge_rings(records, pmc_now());

    if (records && records->generation != groups->host->generation) {
        close_rings(records);
        open_rings(records, groups->host);
        announce(records, (struct pmc_task_record){.what = PMC_TASK_RECORDS_LOST});
        any = true;
    }
    for (struct pmc_task_listener *listener = any ? LIST_FIRST(&records->listeners) : NULL, *next;
         listener; listener = next) {
        next = LIST_NEXT(listener, link);
        listener->caught_up(listener);
    }
}
