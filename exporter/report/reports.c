#include "reports.h"

#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "lines.h"
#include "pmc/duration.h"
#include "pmc/file.h"
#include "pmc/log.h"
#include "pmc/text.h"
#include "retention.h"

/* What ends before the job does gets a part only, so that the final readings have room. */
enum { REPORT_LIMIT = 4 << 20, EARLY_LIMIT = 1 << 20 };

/* A scheduler makes the job's cgroup some time after the grant, and removes it before the end. */
#define FIRST_LOOK_AT_CPUSET  (250 * PMC_MILLISECOND)
#define RAREST_LOOK_AT_CPUSET PMC_MINUTE

struct report {
    UT_hash_handle hh;
    struct pmc_reports *reports;
    char job[PMC_NAME_SIZE];
    int64_t uid;          /* or -1 */
    int64_t last_written; /* on the wall clock */
    struct pmc_archive_file *file;
    struct pmc_retained retained;

    /* While the job has its grant. */
    bool running;
    bool full; /* its last early line says that objects are left out */
    int64_t cpus, cpuset_interval;
    struct pmc_timer look_at_cpuset, take_finished;
};

struct pmc_reports {
    struct pmc_access *access;
    struct pmc_loop *loop;
    struct report *by_job;
    struct pmc_archive archive;
    struct pmc_retention retention;

    struct pmc_archive_read read;
    void (*read_done)(void *data, const struct pmc_archive_read *read); /* set while reading */
    void *read_data;
    struct pmc_waiters readers;
};

static struct report *find(const struct pmc_reports *reports, const char *job)
{
    struct report *report;

    HASH_FIND_STR(reports->by_job, job, report);
    return report;
}

static struct report *find_running(const struct pmc_reports *reports, const char *job)
{
    struct report *report = job ? find(reports, job) : NULL;

    return report && report->running ? report : NULL;
}

static json_t *seconds(int64_t time)
{
    return json_real((double)time / PMC_SECOND);
}

/* Takes the lines, which are NULL if memory ran out. */
static void append(struct report *report, char *lines, bool sync)
{
    if (!lines) {
        pmc_log(PMC_ERROR, "out of memory", "kind", "report", "name", report->job);
        return;
    }
    report->retained.size += strlen(lines);
    report->last_written = pmc_wall_clock();
    pmc_archive_append(report->file, lines, sync);
}

static void add_early(struct report *report, struct pmc_entry *entry)
{
    char *line;

    if (entry->reported || report->full)
        return;
    line = pmc_line_of_entry(entry);
    report->full = line && report->retained.size + strlen(line) > EARLY_LIMIT;
    entry->reported = line && !report->full && pmc_entry_state(entry) == PMC_FINISHED;
    if (report->full) {
        free(line);
        line = pmc_line_of_no_room("what ended early");
    }
    append(report, line, true);
}

/*
 * Finished groups are taken at once, since a crash would lose them. Those on a process are not:
 * `pmcctl stat` reads and deletes its own.
 */
static void take_finished(void *data)
{
    struct report *report = data;
    const struct pmc_job *job = pmc_registry_job(report->reports->access->registry, report->job);

    for (struct pmc_entry *entry = job ? TAILQ_FIRST(&job->entries) : NULL; entry;
         entry = TAILQ_NEXT(entry, job_link))
        if (entry->listed && pmc_entry_state(entry) == PMC_FINISHED && !entry->object->needs.pid)
            add_early(report, entry);
}

/* Its kind is in the middle of a call. This timer comes before the state file's, which drops it. */
static void take_finished_soon(struct report *report)
{
    pmc_loop_schedule(report->reports->loop, &report->take_finished, 1);
}

static void on_entry_ended(void *data, struct pmc_entry *entry, bool leaving)
{
    struct pmc_reports *reports = data;
    struct report *report = find_running(reports, entry->object->job);

    if (report && leaving)
        add_early(report, entry);
    else if (report)
        take_finished_soon(report);
}

static char *final_lines(const struct report *report, bool running)
{
    const struct pmc_job *job = pmc_registry_job(report->reports->access->registry, report->job);

    return pmc_lines_of_job(job, REPORT_LIMIT - PMC_MIN(report->retained.size, REPORT_LIMIT),
                            running);
}

static void set_cpus(struct report *report, int64_t cpus)
{
    if (cpus && cpus != report->cpus && report->retained.size < EARLY_LIMIT) {
        report->cpus = cpus;
        append(report, pmc_line_of_members(json_pack("{s:I}", "cpus", (json_int_t)cpus)), false);
    }
}

/* The cgroup's own setting, in version 2 or 1, and not what it inherits; 0 for none. */
static int64_t count_cpuset(const struct pmc_host *host, const char *cgroup)
{
    struct pmc_error ignored;
    struct pmc_cpus cpus;
    char text[4096];

    if (!pmc_read_text(text, sizeof text, "%s/fs/cgroup%s/cpuset.cpus", host->sysfs, cgroup) &&
        !pmc_read_text(text, sizeof text, "%s/fs/cgroup/cpuset%s/cpuset.cpus", host->sysfs, cgroup))
        return 0;
    return text[0] && pmc_cpus_parse(text, &cpus, &ignored) ? (int64_t)pmc_cpus_count(&cpus) : 0;
}

static void look_at_cpuset(void *data)
{
    struct report *report = data;
    const struct pmc_access *access = report->reports->access;
    const struct pmc_grant *grant = pmc_grant_find(access, report->job);

    if (grant->cpus || !grant->rights.cgroup) {
        set_cpus(report, grant->cpus);
        return;
    }
    set_cpus(report, count_cpuset(access->registry->host, grant->rights.cgroup));
    pmc_loop_schedule(report->reports->loop, &report->look_at_cpuset,
                      pmc_now() + report->cpuset_interval);
    report->cpuset_interval = PMC_MIN(2 * report->cpuset_interval, RAREST_LOOK_AT_CPUSET);
}

static struct report *add(struct pmc_reports *reports, const char *job, int64_t uid,
                          struct pmc_archive_file *file)
{
    struct report *report = file ? malloc(sizeof *report) : NULL;

    if (report) {
        *report = (struct report){
            .reports = reports,
            .uid = uid,
            .file = file,
            .retained.data = report,
            .look_at_cpuset = {.fire = look_at_cpuset, .data = report},
            .take_finished = {.fire = take_finished, .data = report},
        };
        snprintf(report->job, sizeof report->job, "%s", job);
        HASH_ADD_STR(reports->by_job, job, report);
    }
    if (report && report->hh.tbl)
        return report;
    pmc_log(PMC_ERROR, "out of memory", "kind", "report", "name", job);
    if (file)
        pmc_archive_close(file);
    free(report);
    return NULL;
}

static void stop_running(struct report *report)
{
    report->running = false;
    pmc_loop_schedule(report->reports->loop, &report->look_at_cpuset, 0);
    pmc_loop_schedule(report->reports->loop, &report->take_finished, 0);
}

/* Leaves its file to the caller. */
static void forget(struct report *report)
{
    struct pmc_reports *reports = report->reports;

    stop_running(report);
    pmc_retention_remove(&reports->retention, &report->retained);
    HASH_DEL(reports->by_job, report);
    free(report);
}

static void discard(void *data)
{
    struct report *report = data;

    pmc_archive_remove(report->file);
    forget(report);
}

static void retain(struct report *report)
{
    if (!pmc_retention_add(&report->reports->retention, &report->retained, report->uid,
                           pmc_wall_clock() - report->last_written))
        pmc_log(PMC_ERROR, "out of memory", "kind", "report", "name", report->job);
}

/* A grant that is being restored may be from before reports. Then only its ttl says when it began.
 */
static json_t *start_time(const struct pmc_grant *grant)
{
    if (grant->access->registry->counting)
        return seconds(pmc_wall_clock());
    if (grant->expires)
        return seconds(pmc_wall_clock() + (grant->expires - pmc_now()) - grant->ttl);
    return NULL;
}

static struct report *begin(struct pmc_reports *reports, const struct pmc_grant *grant)
{
    struct report *report =
        add(reports, grant->job, grant->uid, pmc_archive_file_new(&reports->archive, grant->job));
    struct utsname system = {0};
    json_t *members;

    if (!report)
        return NULL;
    uname(&system);
    members = json_pack("{s:s, s:O*, s:o, s:o*}", "job", grant->job, "uid",
                        json_object_get(grant->filled, "uid"), "hostname",
                        pmc_json_text(system.nodename), "start_time_seconds", start_time(grant));
    append(report, pmc_line_of_members(members), false);
    return report;
}

static void follow(struct pmc_reports *reports, const struct pmc_grant *grant)
{
    struct report *report = find(reports, grant->job);
    bool restoring = !reports->access->registry->counting;
    bool goes_on = report && report->uid == grant->uid && (report->running || restoring);

    if (report && !goes_on)
        discard(report);
    if (!goes_on && !(report = begin(reports, grant)))
        return;
    pmc_retention_remove(&reports->retention, &report->retained);
    report->running = true;
    report->cpuset_interval = FIRST_LOOK_AT_CPUSET;
    look_at_cpuset(report);
    /* A group whose cgroup went while the daemon was down comes back finished, with no notice. */
    if (restoring)
        take_finished_soon(report);
}

static void complete(struct report *report)
{
    append(report, final_lines(report, false), true);
    stop_running(report);
    retain(report);
}

static void on_grant_changed(void *data, const char *job, const struct pmc_grant *grant)
{
    struct pmc_reports *reports = data;
    struct report *report = find_running(reports, job);

    if (grant)
        follow(reports, grant);
    else if (report)
        complete(report);
}

static void on_not_written(void *data, const char *job)
{
    struct pmc_reports *reports = data;
    struct report *report = find(reports, job);

    if (report) {
        report->retained.in_memory = true;
        pmc_retention_update(&reports->retention, &report->retained);
    }
}

static void on_found(void *reports, const struct pmc_archive_found *found)
{
    struct report *report = add(reports, found->job, found->uid, found->file);

    if (report) {
        report->last_written = found->last_written;
        report->retained.size = found->size;
    }
}

static int oldest_first(const struct report *a, const struct report *b)
{
    return (a->last_written > b->last_written) - (a->last_written < b->last_written);
}

struct pmc_reports *pmc_reports_new(const char *state_file, struct pmc_access *access,
                                    struct pmc_background *disk, struct pmc_error *error)
{
    struct pmc_registry *registry = access->registry;
    struct pmc_reports *reports = malloc(sizeof *reports);

    if (!reports) {
        pmc_fail_memory(error);
        return NULL;
    }
    *reports = (struct pmc_reports){
        .access = access,
        .loop = registry->host->loop,
        .archive = {.disk = disk, .not_written = on_not_written, .data = reports},
        .retention = {.loop = registry->host->loop, .discard = discard},
    };
    if (state_file[0])
        snprintf(reports->archive.folder, sizeof reports->archive.folder, "%s.reports", state_file);
    pmc_archive_scan(&reports->archive, on_found);
    HASH_SORT(reports->by_job, oldest_first);
    for (struct report *report = reports->by_job; report; report = report->hh.next)
        retain(report);

    access->grant_changed = on_grant_changed;
    access->grant_changed_data = reports;
    registry->ended = on_entry_ended;
    registry->ended_data = reports;
    return reports;
}

void pmc_reports_free(struct pmc_reports *reports)
{
    struct report *report, *next;

    if (!reports)
        return;
    reports->access->grant_changed = NULL;
    reports->access->registry->ended = NULL;
    pmc_background_finish(reports->archive.disk);
    HASH_ITER(hh, reports->by_job, report, next)
    {
        pmc_archive_close(report->file);
        forget(report);
    }
    free(reports);
}

void pmc_reports_note_lost(struct pmc_reports *reports, const char *job, const char *name,
                           const struct pmc_error *why)
{
    struct report *report = find_running(reports, job);
    struct pmc_error cause;

    if (!report)
        return;
    pmc_error_set(&cause, PMC_LOST, "take the report as incomplete",
                  "%s did not outlast a restart of the daemon: %s", name, why->detail);
    append(report, pmc_line_of_gap(name, &cause), true);
}

bool pmc_reports_show(const struct pmc_reports *reports, const char *job,
                      const struct pmc_caller *caller)
{
    const struct report *report = find(reports, job);

    if (!report)
        return false;
    return pmc_caller_holds(reports->access, caller, job) ||
           (caller->local && report->uid == caller->uid);
}

json_t *pmc_reports_list(const struct pmc_reports *reports)
{
    json_t *list = json_array();

    for (const struct report *report = reports->by_job; report; report = report->hh.next)
        if (!report->running)
            json_array_append_new(list,
                                  json_pack("{s:s, s:o*, s:o}", "job", report->job, "uid",
                                            report->uid >= 0 ? json_integer(report->uid) : NULL,
                                            "end_time_seconds", seconds(report->last_written)));
    return list;
}

struct pmc_waiters *pmc_reports_busy(struct pmc_reports *reports)
{
    return reports->read_done ? &reports->readers : NULL;
}

static void end_read(void *data)
{
    struct pmc_reports *reports = data;

    reports->read_done(reports->read_data, &reports->read);
    reports->read_done = NULL;
    pmc_waiters_wake(&reports->readers);
}

bool pmc_reports_read(struct pmc_reports *reports, const char *job,
                      void (*done)(void *data, const struct pmc_archive_read *read), void *data,
                      struct pmc_error *error)
{
    const struct report *report = find(reports, job);

    reports->read = (struct pmc_archive_read){
        .last_written = report->last_written, .done = end_read, .data = reports};
    if (report->running && !(reports->read.more_lines = final_lines(report, true)))
        return pmc_fail_memory(error);
    if (!pmc_archive_read(report->file, &reports->read))
        return pmc_fail(error, PMC_INTERNAL,
                        "raise the daemon's limit on threads (TasksMax=, or ulimit -u)",
                        "cannot start a thread to read the report");
    reports->read_done = done;
    reports->read_data = data;
    return true;
}
