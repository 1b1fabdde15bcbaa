#include "job_records.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "pmc/duration.h"
#include "pmc/file.h"
#include "pmc/kernel.h"
#include "pmc/perf_ring.h"
#include "pmc/process.h"

#define MOVE_TRACEPOINT "cgroup:cgroup_attach_task"

/* A fork or an exit takes 32 bytes, and the loop is woken for every 32 of them. */
enum { RING_BYTES = 64 << 10, WAKE_BYTES = 1 << 10, LONGEST_RECORD = 2 << 10 };

struct ring {
    struct pmc_perf_ring records;
    uint64_t next_time; /* of the next record */
};

struct pmc_task_records {
    LIST_HEAD(, pmc_task_listener) listeners;
    struct pmc_watch watch;
    struct perf_event_attr attr;
    struct pmc_event *move;    /* the tracepoint, or NULL */
    struct pmc_set_event held; /* in a set of its own, so that no ring's close is its last */
    struct pmc_set holder;
    int root_at, pid_at, path_at; /* within the tracepoint's data */
    int hierarchy;                /* the id of the one that has perf_event */
    struct pmc_host_listener hotplug;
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

static void add_moves(struct pmc_task_records *records, struct pmc_groups *groups)
{
    const struct pmc_host *host = groups->host;
    struct pmc_error ignored;
    char text[2048] = "";

    records->root_at = pmc_tracepoint_field(groups->catalogue, MOVE_TRACEPOINT, "dst_root");
    records->pid_at = pmc_tracepoint_field(groups->catalogue, MOVE_TRACEPOINT, "pid");
    records->path_at = pmc_tracepoint_field(groups->catalogue, MOVE_TRACEPOINT, "dst_path");
    if (records->root_at < 0 || records->pid_at < 0 || records->path_at < 0 ||
        !pmc_in_first_namespace(host, PMC_PID_NAMESPACE) ||
        !pmc_in_first_namespace(host, PMC_CGROUP_NAMESPACE))
        return;
    records->move = pmc_event_resolve(groups->catalogue, MOVE_TRACEPOINT, PMC_LEVEL_ALL, &ignored);
    if (!records->move)
        return;

    records->held.encoding = records->move->encodings;
    records->holder = (struct pmc_set){groups->counters, .events = &records->held, .count = 1};
    pmc_set_open(&records->holder);
    records->attr = records->move->encodings[0].attr;
    records->attr.sample_period = 1;
    records->attr.sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_RAW;

    pmc_read_text(text, sizeof text, "%s/cgroups", host->procfs);
    const char *line = strstr(text, "\nperf_event\t");
    if (line)
        records->hierarchy = (int)strtol(strchr(line, '\t'), NULL, 10);
}

/* The mapping keeps the event open, and so on the loop, until it is unmapped. */
static bool open_ring(struct pmc_task_records *records, struct pmc_host *host, int cpu)
{
    struct pmc_error ignored;

    if (records->ring_count == pmc_cpus_count(&host->possible))
        return false;
    int fd = pmc_perf_open(&records->attr, -1, cpu, -1, 0);
    if (fd < 0)
        return false;

    bool mapped = pmc_perf_ring_map(&records->rings[records->ring_count].records, fd, RING_BYTES);
    if (mapped) {
        records->ring_count++;
        pmc_loop_watch(host->loop, fd, &records->watch, &ignored);
    }
    pmc_perf_close(fd);
    return mapped;
}

static void open_rings(struct pmc_task_records *records, struct pmc_host *host)
{
    records->whole = true;
    pmc_cpus_foreach(cpu, &host->online)
        records->whole &= open_ring(records, host, cpu);
}

static void close_rings(struct pmc_task_records *records)
{
    while (records->ring_count)
        pmc_perf_ring_unmap(&records->rings[--records->ring_count].records);
}

static void on_records(void *groups)
{
    pmc_task_records_read(groups);
}

static void announce(struct pmc_task_records *records, struct pmc_task_record record)
{
    struct pmc_task_listener *listener;

    LIST_FOREACH(listener, &records->listeners, link)
        listener->hear(listener, &record);
}

static void find_next_time(struct ring *ring)
{
    union kernel_record record;

    if (!pmc_perf_ring_peek(&ring->records, &record, sizeof record.task))
        ring->next_time = UINT64_MAX;
    else if (record.header.type == PERF_RECORD_FORK || record.header.type == PERF_RECORD_EXIT)
        ring->next_time = record.task.time;
    else
        ring->next_time = record.header.type == PERF_RECORD_SAMPLE ? record.move.time : 0;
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

    pmc_perf_ring_peek(&ring->records, &record, sizeof record);
    pmc_perf_ring_skip(&ring->records, &record.header);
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

/* The ring whose next record is the oldest, if that is no later than `now`; or NULL. */
static struct ring *oldest_ring(struct pmc_task_records *records, uint64_t now)
{
    struct ring *oldest = NULL;

    for (struct ring *ring = records->rings; ring < records->rings + records->ring_count; ring++)
        if (ring->next_time <= now && (!oldest || ring->next_time < oldest->next_time))
            oldest = ring;
    return oldest;
}

/* Takes records up to `now`: whatever led to one of those is in some ring by then. */
static bool merge_rings(struct pmc_task_records *records, uint64_t now)
{
    bool any = false, whole = true;
    struct ring *oldest;

    for (size_t i = 0; i < records->ring_count; i++)
        find_next_time(&records->rings[i]);
    while ((oldest = oldest_ring(records, now))) {
        take_record(records, oldest);
        find_next_time(oldest);
        any = true;
    }
    for (size_t i = 0; any && i < records->ring_count; i++)
        whole &= pmc_perf_ring_release(&records->rings[i].records, LONGEST_RECORD);
    if (!whole)
        announce(records, (struct pmc_task_record){.what = PMC_TASK_RECORDS_LOST});
    return any;
}

/* A ring dies with its CPU. The listeners act on the loss at their next review. */
static void host_changed(void *data)
{
    struct pmc_groups *groups = data;
    struct pmc_task_records *records = groups->task_records;

    merge_rings(records, pmc_now());
    close_rings(records);
    open_rings(records, groups->host);
    announce(records, (struct pmc_task_record){.what = PMC_TASK_RECORDS_LOST});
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
        records->attr.task = 1;
        records->attr.watermark = 1;
        records->attr.use_clockid = 1;
        records->attr.wakeup_watermark = WAKE_BYTES;
        records->attr.clockid = CLOCK_MONOTONIC;
        open_rings(records, groups->host);
        records->hotplug = (struct pmc_host_listener){host_changed, .data = groups};
        pmc_host_listen(groups->host, &records->hotplug);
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
    LIST_REMOVE(&records->hotplug, link);
    pmc_set_close(&records->holder);
    free(records->move);
    free(records);
    groups->task_records = NULL;
}

bool pmc_task_records_show_moves(const struct pmc_groups *groups)
{
    return groups->task_records->whole && groups->task_records->attr.type == PERF_TYPE_TRACEPOINT;
}

void pmc_task_records_read(struct pmc_groups *groups)
{
    struct pmc_task_records *records = groups->task_records;
    struct pmc_task_listener *listener, *next;

    if (!records || !merge_rings(records, pmc_now()))
        return;
    for (listener = LIST_FIRST(&records->listeners); listener; listener = next) {
        next = LIST_NEXT(listener, link);
        listener->caught_up(listener);
    }
}
