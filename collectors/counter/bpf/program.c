/* The real side of the seam in pmc/bpf.h: program.bpf.c, through libbpf. */
#include <assert.h>
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "pmc/bpf.h"

/* The object that the Makefile has compiled. */
extern const char pmc_bpf_object[], pmc_bpf_object_end[];
__asm__(".pushsection .rodata\n"
        ".balign 8\n"
        ".globl pmc_bpf_object, pmc_bpf_object_end\n"
        "pmc_bpf_object:\n"
        ".incbin \"program.bpf.o\"\n"
        "pmc_bpf_object_end:\n"
        ".popsection");

enum { MOST_LINKS = 8, FLUSH_ATTEMPTS = 1000, MOST_NOTIFICATIONS = 32768 };

struct pmc_bpf {
    struct bpf_object *object;
    struct bpf_link *links[MOST_LINKS];
    size_t link_count;
    int flush, events, tables[2], cgroups;
    int cpu_count;
    struct pmc_bpf_cpu *cpus;
    struct pmc_bpf_shared *shared;

    struct ring_buffer *ring;
    pmc_bpf_hear *hear;
    void *hear_data;
    size_t heard;
};

static struct bpf_map *map_called(const struct pmc_bpf *bpf, const char *name)
{
    return bpf_object__find_map_by_name(bpf->object, name);
}

/*
 * A call without arguments is refused either way: with EINVAL if we may not use the helper at all.
 * libbpf's own probe reads the verifier's words, which newer kernels have changed.
 */
static bool has_helper(enum bpf_func_id helper)
{
    const struct bpf_insn call[] = {{.code = BPF_JMP | BPF_CALL, .imm = helper},
                                    {.code = BPF_JMP | BPF_EXIT}};

    return bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "GPL", call, PMC_COUNT(call), NULL) ==
           -EACCES;
}

static bool load_object(struct pmc_bpf *bpf)
{
    LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "pmc");

    libbpf_set_print(NULL);
    bpf->cpu_count = libbpf_num_possible_cpus();
    bpf->object =
        bpf_object__open_mem(pmc_bpf_object, pmc_bpf_object_end - pmc_bpf_object, &options);
    if (!bpf->object || bpf->cpu_count <= 0)
        return false;

    struct pmc_bpf_settings settings = {has_helper(BPF_FUNC_perf_event_read_value)};
    return !bpf_map__set_initial_value(map_called(bpf, ".rodata.settings"), &settings,
                                       sizeof settings) &&
           !bpf_map__set_max_entries(map_called(bpf, "events"), bpf->cpu_count * PMC_BPF_COLUMNS) &&
           !bpf_map__set_max_entries(map_called(bpf, "cpus"), bpf->cpu_count) &&
           !bpf_object__load(bpf->object);
}

static void *map_memory(const struct pmc_bpf *bpf, const char *name, size_t size)
{
    void *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map_called(bpf, name)), 0);

    return memory == MAP_FAILED ? NULL : memory;
}

static int pass_on(void *data, void *record, size_t size)
{
    struct pmc_bpf *bpf = data;
    struct pmc_bpf_notification notification = {0};

    memcpy(&notification, record, PMC_MIN(size, sizeof notification));
    bpf->hear(bpf->hear_data, &notification);
    return ++bpf->heard < MOST_NOTIFICATIONS ? 0 : -EAGAIN;
}

static bool open_maps(struct pmc_bpf *bpf)
{
    bpf->flush = bpf_program__fd(bpf_object__find_program_by_name(bpf->object, "flush"));
    bpf->events = bpf_map__fd(map_called(bpf, "events"));
    bpf->tables[0] = bpf_map__fd(map_called(bpf, "table_0"));
    bpf->tables[1] = bpf_map__fd(map_called(bpf, "table_1"));
    bpf->cgroups = bpf_map__fd(map_called(bpf, "cgroups"));
    bpf->cpus = map_memory(bpf, "cpus", bpf->cpu_count * sizeof *bpf->cpus);
    bpf->shared = map_memory(bpf, "shared", sizeof *bpf->shared);
    bpf->ring = ring_buffer__new(bpf_map__fd(map_called(bpf, "notifications")), pass_on, bpf, NULL);
    return bpf->cpus && bpf->shared && bpf->ring;
}

static bool keep_link(struct pmc_bpf *bpf, struct bpf_link *link)
{
    assert(bpf->link_count < MOST_LINKS);
    if (link)
        bpf->links[bpf->link_count++] = link;
    return link != NULL;
}

/* False if this kernel lacks the tracepoint. */
static bool check_current_at(struct pmc_bpf *bpf, const char *tracepoint)
{
    struct bpf_program *program = bpf_object__find_program_by_name(bpf->object, "on_current");

    return keep_link(bpf, bpf_program__attach_raw_tracepoint(program, tracepoint));
}

static bool attach(struct pmc_bpf *bpf)
{
    static const char *const interrupts[] = {"csd_function_entry", "call_function_single_entry",
                                             "ipi_entry"};
    struct bpf_program *program;

    bpf_object__for_each_program(program, bpf->object) {
        bool names_tracepoint = strchr(bpf_program__section_name(program), '/');

        if (names_tracepoint && !keep_link(bpf, bpf_program__attach(program)))
            return false;
    }
    /* From Linux 6.16 a task passes this as it gets the CPU, even if the switch is untraced. */
    check_current_at(bpf, "sched_exit_tp");
    /* A task that moves itself passes this one. */
    check_current_at(bpf, "cgroup_attach_task");
    /* One that is moved as it runs gets an interrupt from perf_event, traced by one of these. */
    for (size_t i = 0; i < PMC_COUNT(interrupts); i++)
        if (check_current_at(bpf, interrupts[i]))
            break;
    return true;
}

static void explain(struct pmc_error *error)
{
    if (errno == EPERM)
        pmc_error_set(error, PMC_PERMISSION,
                      "give the daemon CAP_BPF and CAP_PERFMON, let it call bpf(2), and before "
                      "Linux 5.11 lift its limit on locked memory",
                      "the kernel will not run the BPF program: %m");
    else
        pmc_error_set(error, PMC_UNSUPPORTED,
                      "use Linux 5.10 or later, with CONFIG_DEBUG_INFO_BTF, and see that no "
                      "security module forbids bpf(2)",
                      "the kernel will not run the BPF program: %m");
}

struct pmc_bpf *pmc_bpf_load(struct pmc_error *error)
{
    struct pmc_bpf *bpf = calloc(1, sizeof *bpf);

    if (!bpf) {
        pmc_fail_memory(error);
        return NULL;
    }
    if (!load_object(bpf) || !open_maps(bpf) || !attach(bpf)) {
        explain(error);
        pmc_bpf_free(bpf);
        bpf = NULL;
    }
    malloc_trim(0); /* libbpf has parsed, and freed, megabytes of the kernel's types */
    return bpf;
}

void pmc_bpf_free(struct pmc_bpf *bpf)
{
    if (!bpf)
        return;
    while (bpf->link_count)
        bpf_link__destroy(bpf->links[--bpf->link_count]);
    ring_buffer__free(bpf->ring);
    if (bpf->cpus)
        munmap(bpf->cpus, bpf->cpu_count * sizeof *bpf->cpus);
    if (bpf->shared)
        munmap(bpf->shared, sizeof *bpf->shared);
    bpf_object__close(bpf->object);
    free(bpf);
}

struct pmc_bpf_shared *pmc_bpf_shared(struct pmc_bpf *bpf)
{
    return bpf->shared;
}

struct pmc_bpf_cpu *pmc_bpf_cpu(struct pmc_bpf *bpf, int cpu)
{
    return cpu < bpf->cpu_count ? &bpf->cpus[cpu] : NULL;
}

bool pmc_bpf_set_event(struct pmc_bpf *bpf, int cpu, size_t column, int fd)
{
    uint32_t index = (size_t)cpu * PMC_BPF_COLUMNS + column;

    if (fd < 0)
        return bpf_map_delete_elem(bpf->events, &index) == 0;
    return bpf_map_update_elem(bpf->events, &index, &fd, BPF_ANY) == 0;
}

bool pmc_bpf_flush(struct pmc_bpf *bpf, const struct pmc_bpf_flush *mode)
{
    LIBBPF_OPTS(bpf_test_run_opts, there, .ctx_in = mode, .ctx_size_in = sizeof *mode,
                .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = mode->cpu);

    for (int attempt = 0; attempt < FLUSH_ATTEMPTS; attempt++) {
        if (bpf_prog_test_run_opts(bpf->flush, &there))
            break;
        if (there.retval == 0)
            return true;
    }

    struct pmc_bpf_flush stopped = *mode;
    LIBBPF_OPTS(bpf_test_run_opts, here, .ctx_in = &stopped, .ctx_size_in = sizeof stopped);

    stopped.counting = false;
    bpf_prog_test_run_opts(bpf->flush, &here);
    return false;
}

bool pmc_bpf_take_entries(struct pmc_bpf *bpf, unsigned table, uint32_t *position,
                          struct pmc_bpf_key *keys, struct pmc_bpf_block *blocks, uint32_t *count)
{
    int result = bpf_map_lookup_and_delete_batch(bpf->tables[table], position, position, keys,
                                                 blocks, count, NULL);

    if (result && result != -ENOENT)
        *count = 0;
    return result == 0;
}

bool pmc_bpf_add_cgroup(struct pmc_bpf *bpf, uint64_t cgroup, uint64_t tenant)
{
    return bpf_map_update_elem(bpf->cgroups, &cgroup, &tenant, BPF_ANY) == 0;
}

void pmc_bpf_remove_cgroup(struct pmc_bpf *bpf, uint64_t cgroup)
{
    bpf_map_delete_elem(bpf->cgroups, &cgroup);
}

int pmc_bpf_descriptor(const struct pmc_bpf *bpf)
{
    return ring_buffer__epoll_fd(bpf->ring);
}

void pmc_bpf_read_notifications(struct pmc_bpf *bpf, pmc_bpf_hear *hear, void *data)
{
    bpf->hear = hear;
    bpf->hear_data = data;
    bpf->heard = 0;
    ring_buffer__consume(bpf->ring);
}
