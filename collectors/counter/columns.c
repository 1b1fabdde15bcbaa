#include "columns.h"

#include <stdlib.h>

#include "counters.h"

struct pmc_columns *pmc_columns_hold(struct pmc_column_list *list, const struct pmc_shared_set *set,
                                     struct pmc_error *error)
{
    bool has_clock = pmc_perf_group_has_running_clock(set->pmu, 0, (struct pmc_perf_target){0});
    size_t first = PMC_BPF_FIRST_EVENT, count = set->count + has_clock;
    struct pmc_columns *columns, *before = NULL;

    LIST_FOREACH(columns, list, link) {
        if (columns->set == set) {
            columns->users++;
            return columns;
        }
    }
    LIST_FOREACH(columns, list, link) {
        if (first + count <= columns->first)
            break;
        first = columns->first + columns->count;
        before = columns;
    }
    if (first + count > PMC_BPF_COLUMNS) {
        pmc_error_set(error, PMC_LIMIT, "count fewer events, or the same lists as another group",
                      "all groups with cgroups together can read %d events at a context switch",
                      PMC_BPF_COLUMNS - PMC_BPF_FIRST_EVENT);
        return NULL;
    }

    columns = calloc(1, sizeof *columns + set->counters->cpu_count * sizeof *columns->cpus);
    if (!columns) {
        pmc_fail_memory(error);
        return NULL;
    }
    *columns = (struct pmc_columns){
        .set = set, .users = 1, .first = first, .count = count, .has_clock = has_clock};
    if (before)
        LIST_INSERT_AFTER(before, columns, link);
    else
        LIST_INSERT_HEAD(list, columns, link);
    return columns;
}

void pmc_columns_release(struct pmc_columns *columns)
{
    if (!columns || --columns->users)
        return;
    LIST_REMOVE(columns, link);
    free(columns);
}

static struct pmc_handle_times times_of(struct pmc_handle *handle)
{
    pthread_mutex_lock(&handle->lock);
    struct pmc_handle_times times = handle->times;
    pthread_mutex_unlock(&handle->lock);
    return times;
}

void pmc_columns_uninstall(struct pmc_columns *columns, struct pmc_bpf *bpf, int cpu)
{
    for (size_t i = columns->first; i < columns->first + columns->count; i++) {
        pmc_bpf_cpu(bpf, cpu)->wanted[i].role = PMC_BPF_UNUSED;
        pmc_bpf_set_event(bpf, cpu, i, -1);
    }
    pmc_handle_release(columns->cpus[cpu].handle, false);
    columns->cpus[cpu].handle = NULL;
}

/*
 * The kernel adds to a software event as it happens, but for the two clocks. The read of slots has
 * just updated the top-down events, and a read of each would stop the PMU again.
 */
static bool is_in_memory(const struct pmc_encoding *encoding)
{
    const struct perf_event_attr *attr = &encoding->attr;

    if (attr->type == PERF_TYPE_SOFTWARE)
        return attr->config != PERF_COUNT_SW_CPU_CLOCK && attr->config != PERF_COUNT_SW_TASK_CLOCK;
    return attr->type == PERF_TYPE_TRACEPOINT || encoding->topdown == PMC_TOPDOWN_METRIC;
}

static struct pmc_bpf_column column_for(const struct pmc_shared_set *set, size_t member)
{
    struct pmc_bpf_column column = {.role = member ? PMC_BPF_MEMBER : PMC_BPF_LEADER};

    if (member == set->count)
        return column;
    const struct pmc_encoding *encoding = &set->members[member].encoding;
    column.in_memory = is_in_memory(encoding);
    if (encoding->width)
        column.spare_bits = 64 - encoding->width;
    return column;
}

bool pmc_columns_install(struct pmc_columns *columns, struct pmc_bpf *bpf, int cpu)
{
    struct pmc_installed *installed = &columns->cpus[cpu];
    struct pmc_handle *handle = installed->wanted;

    handle->holders++;
    installed->handle = handle;
    installed->times = times_of(handle);
    for (size_t i = 0; i < columns->count; i++) {
        if (!pmc_bpf_set_event(bpf, cpu, columns->first + i, handle->group->fds[i])) {
            pmc_columns_uninstall(columns, bpf, cpu);
            return false;
        }
        pmc_bpf_cpu(bpf, cpu)->wanted[columns->first + i] = column_for(columns->set, i);
    }
    return true;
}

static bool accept_readings(const struct pmc_columns *columns, struct pmc_handle *handle,
                            const struct pmc_bpf_cpu *state)
{
    const struct pmc_bpf_reading *readings = &state->readings[columns->first];
    struct pmc_sample sample;

    sample.enabled = readings[0].enabled;
    sample.running = readings[0].running;
    for (size_t i = 0; i < columns->set->count; i++)
        sample.values[i] = readings[i].value;
    return pmc_handle_accept(handle, &sample);
}

void pmc_columns_fetch(struct pmc_columns *columns, struct pmc_bpf *bpf, int cpu, bool flushed)
{
    struct pmc_installed *installed = &columns->cpus[cpu];
    struct pmc_handle *handle = installed->handle;

    if (!handle)
        return;
    if (!flushed || !accept_readings(columns, handle, pmc_bpf_cpu(bpf, cpu)))
        pmc_handle_fetch(handle);
    handle->flushed_in = handle->counters->fetches;

    struct pmc_handle_times before = installed->times, now = times_of(handle);
    columns->waited |= now.enabled - before.enabled > now.running - before.running;
    columns->stuck |= now.unseen != before.unseen;
    installed->times = now;
}
