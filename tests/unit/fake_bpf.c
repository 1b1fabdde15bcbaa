#include "tests/unit/fake_bpf.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "tests/unit/fake_kernel.h"

enum { CPUS = 8, MOST_CGROUPS = 4096, MOST_ENTRIES = 1024 };
#define FIRST_ID (UINT64_C(1) << 40)

struct fake_bpf fake_bpf;

static struct pmc_bpf {
    struct pmc_bpf_cpu cpus[CPUS];
    struct pmc_bpf_shared shared;
    int fds[CPUS][PMC_BPF_COLUMNS];
    uint64_t running[CPUS]; /* the cgroup on each */
    struct fake_table {
        struct pmc_bpf_key keys[MOST_ENTRIES];
        struct pmc_bpf_block blocks[MOST_ENTRIES];
        uint32_t count;
    } tables[2];
    struct {
        uint64_t parent;
        bool has_row;
    } cgroups[MOST_CGROUPS];
    size_t cgroup_count;
    struct pmc_bpf_notification notifications[2 * MOST_CGROUPS];
    size_t sent, heard;
    int descriptor;
} * loaded;

struct pmc_bpf *pmc_bpf_load(struct pmc_error *error)
{
    if (!fake_bpf.present) {
        pmc_error_set(error, PMC_UNSUPPORTED, "none", "the stand-in has no BPF");
        return NULL;
    }
    assert(!loaded);
    loaded = aligned_alloc(_Alignof(struct pmc_bpf), sizeof *loaded);
    assert(loaded);
    memset(loaded, 0, sizeof *loaded);
    loaded->descriptor = eventfd(0, EFD_CLOEXEC);
    return loaded;
}

void pmc_bpf_free(struct pmc_bpf *bpf)
{
    if (!bpf)
        return;
    close(bpf->descriptor);
    free(bpf);
    loaded = NULL;
}

struct pmc_bpf_shared *pmc_bpf_shared(struct pmc_bpf *bpf)
{
    return &bpf->shared;
}

struct pmc_bpf_cpu *pmc_bpf_cpu(struct pmc_bpf *bpf, int cpu)
{
    return cpu < CPUS ? &bpf->cpus[cpu] : NULL;
}

bool pmc_bpf_set_event(struct pmc_bpf *bpf, int cpu, size_t column, int fd)
{
    bpf->fds[cpu][column] = fd;
    return true;
}

static uint64_t nearest_with_row(uint64_t cgroup)
{
    while (cgroup >= FIRST_ID && !loaded->cgroups[cgroup - FIRST_ID].has_row)
        cgroup = loaded->cgroups[cgroup - FIRST_ID].parent;
    return cgroup ? cgroup : fake_bpf.root;
}

static void add(int number, size_t column, uint64_t amount)
{
    const struct pmc_bpf_flush *mode = &loaded->cpus[number].mode;
    struct fake_table *table = &loaded->tables[mode->table];
    struct pmc_bpf_key key = {nearest_with_row(loaded->running[number]), 0, mode->key_cpu,
                              column / PMC_BPF_BLOCK};
    uint32_t at = 0;

    while (at < table->count && memcmp(&table->keys[at], &key, sizeof key) != 0)
        at++;
    if (at == table->count) {
        assert(table->count < MOST_ENTRIES);
        table->keys[table->count] = key;
        table->blocks[table->count++] = (struct pmc_bpf_block){0};
        loaded->shared.entries[mode->table]++;
    }
    table->blocks[at].cells[column % PMC_BPF_BLOCK] += amount;
}

static void settle(int number)
{
    struct pmc_bpf_cpu *cpu = &loaded->cpus[number];

    if (!cpu->mode.counting || cpu->time == fake_kernel.now)
        return;
    add(number, PMC_BPF_TIME, fake_kernel.now - cpu->time);
    cpu->time = fake_kernel.now;
    for (size_t i = PMC_BPF_FIRST_EVENT; i < cpu->mode.width; i++) {
        if (!cpu->active[i].role || loaded->fds[number][i] < 0)
            continue;
        uint64_t value = fake_event_count(fake_kernel_event(loaded->fds[number][i]));

        add(number, i, (value - cpu->baselines[i]) & UINT64_MAX >> cpu->active[i].spare_bits);
        cpu->baselines[i] = value;
    }
}

void fake_bpf_switch(int cpu, uint64_t cgroup)
{
    settle(cpu);
    loaded->running[cpu] = cgroup;
}

bool pmc_bpf_flush(struct pmc_bpf *bpf, const struct pmc_bpf_flush *mode)
{
    int number = (int)mode->cpu;
    struct pmc_bpf_cpu *cpu = &bpf->cpus[number];
    bool online = !pmc_cpus_has(&fake_kernel.offline, number);

    fake_bpf.flushes++;
    settle(number);
    cpu->mode = *mode;
    cpu->mode.counting &= online;
    cpu->time = fake_kernel.now;
    for (size_t i = PMC_BPF_FIRST_EVENT; i < PMC_BPF_COLUMNS; i++) {
        cpu->active[i] = cpu->mode.counting ? cpu->wanted[i] : (struct pmc_bpf_column){0};
        if (!cpu->active[i].role)
            continue;
        const struct fake_event *event = fake_kernel_event(bpf->fds[number][i]);

        cpu->baselines[i] = fake_event_count(event);
        cpu->readings[i] = (struct pmc_bpf_reading){cpu->baselines[i], event->enabled,
                                                    fake_bpf.lends_times ? event->running : 0};
    }
    return online;
}

bool pmc_bpf_take_entries(struct pmc_bpf *bpf, unsigned which, uint32_t *position PMC_UNUSED,
                          struct pmc_bpf_key *keys, struct pmc_bpf_block *blocks, uint32_t *count)
{
    struct fake_table *table = &bpf->tables[which];

    *count = PMC_MIN(*count, table->count);
    table->count -= *count;
    memcpy(keys, table->keys + table->count, *count * sizeof *keys);
    memcpy(blocks, table->blocks + table->count, *count * sizeof *blocks);
    return table->count > 0;
}

bool pmc_bpf_add_cgroup(struct pmc_bpf *bpf, uint64_t cgroup, uint64_t tenant PMC_UNUSED)
{
    if (cgroup >= FIRST_ID)
        bpf->cgroups[cgroup - FIRST_ID].has_row = true;
    return true;
}

void pmc_bpf_remove_cgroup(struct pmc_bpf *bpf, uint64_t cgroup)
{
    if (cgroup >= FIRST_ID)
        bpf->cgroups[cgroup - FIRST_ID].has_row = false;
}

uint64_t fake_bpf_mkdir(uint64_t parent, const char *name, unsigned uid)
{
    struct pmc_bpf_notification *made = &loaded->notifications[loaded->sent++];
    size_t index = loaded->cgroup_count++;

    assert(index < MOST_CGROUPS);
    loaded->cgroups[index].parent = parent;
    loaded->cgroups[index].has_row = true;
    *made =
        (struct pmc_bpf_notification){FIRST_ID + index,      parent,     nearest_with_row(parent),
                                      .event = PMC_BPF_MADE, .uid = uid, .has_row = true};
    snprintf(made->name, sizeof made->name, "%s", name);
    return made->cgroup;
}

void fake_bpf_rmdir(uint64_t cgroup)
{
    loaded->notifications[loaded->sent++] =
        (struct pmc_bpf_notification){cgroup, .event = PMC_BPF_REMOVED};
}

int pmc_bpf_descriptor(const struct pmc_bpf *bpf)
{
    return bpf->descriptor;
}

void pmc_bpf_read_notifications(struct pmc_bpf *bpf, pmc_bpf_hear *hear, void *data)
{
    while (bpf->heard < bpf->sent)
        hear(data, &bpf->notifications[bpf->heard++]);
}
