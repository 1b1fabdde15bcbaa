#include "pmus.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libpfm_tables.h"
#include "pmc/file.h"

#define DIGITS "0123456789"

/* These two need no sysfs: their types are part of the kernel's interface. */
static const struct pmc_pmu built_in[] = {
    {.name = "software", .type = PERF_TYPE_SOFTWARE, .class = PMC_PMU_SOFTWARE},
    {.name = "tracepoint", .type = PERF_TYPE_TRACEPOINT, .class = PMC_PMU_TRACEPOINT},
};

bool pmc_is_probe_source(const char *name)
{
    static const char *const sources[] = {"breakpoint", "mem",    "ftrace", "kprobe",
                                          "kprobes",    "uprobe", "uprobes"};

    for (size_t i = 0; i < PMC_COUNT(sources); i++)
        if (strcasecmp(name, sources[i]) == 0)
            return true;
    return false;
}

const char *pmc_pmu_kind(const struct pmc_pmu *pmu)
{
    static const char *const kinds[] = {[PMC_PMU_CORE] = "core",
                                        [PMC_PMU_SOFTWARE] = "software",
                                        [PMC_PMU_TRACEPOINT] = "tracepoint",
                                        [PMC_PMU_OTHER] = "other"};

    return pmu->per_package ? "uncore" : kinds[pmu->class];
}

const struct pmc_pmu *pmc_pmu_of_class(const struct pmc_catalogue *catalogue,
                                       enum pmc_pmu_class class)
{
    pmc_pmus_foreach(node, catalogue)
        if (node->pmu.class == class)
            return &node->pmu;
    return NULL;
}

const char *pmc_catalogue_hybrid_core(const struct pmc_catalogue *catalogue, size_t index)
{
    pmc_pmus_foreach(node, catalogue)
        if (node->pmu.hybrid && index-- == 0)
            return node->name;
    return NULL;
}

/* The number may be hexadecimal, as in dwc_rootport_a0; but amd_df is no instance of amd. */
static bool is_instance_number(const char *text, const char *stem)
{
    return *text && !text[strspn(text, DIGITS "abcdef")] &&
           (strpbrk(text, DIGITS) || strchr(stem, '_'));
}

bool pmc_pmu_name_covers(const char *wanted, const char *name)
{
    size_t length = strlen(wanted);

    if (strncmp(name, "uncore_", 7) == 0 && pmc_pmu_name_covers(wanted, name + 7))
        return true;
    if (length == 0 || strncmp(name, wanted, length) != 0)
        return strpbrk(wanted, "*?[") && fnmatch(wanted, name, 0) == 0;

    const char *suffix = name + length;
    if (*suffix != '_') /* nest_mcs1 does not cover nest_mcs10 */
        return !*suffix || (!isdigit(suffix[-1]) && !suffix[strspn(suffix, DIGITS)]);
    return is_instance_number(suffix + 1, wanted) || strcmp(wanted, "cpu") == 0;
}

/* Keeps the list in order, with uncore_imc_2 before uncore_imc_10. */
static bool insert(struct pmc_catalogue *catalogue, const struct pmc_pmu *pmu, uint64_t inode)
{
    size_t size = strlen(pmu->name) + 1;
    struct pmc_pmu_node *node = calloc(1, sizeof *node + size);
    struct pmc_pmu_node **place = &catalogue->pmus;

    if (!node)
        return false;
    while (*place && strverscmp((*place)->name, pmu->name) < 0)
        place = &(*place)->next;
    node->pmu = *pmu;
    node->pmu.name = memcpy(node->name, pmu->name, size);
    node->inode = inode;
    node->next = *place;
    *place = node;
    return true;
}

/* Notes whether a file is there. Fails if it cannot tell: a guess could give a wrong class. */
static bool look_for(const char *sysfs, const char *pmu, const char *file, bool *found)
{
    char text[2];

    *found = pmc_read_text(text, sizeof text, PMC_PMU_PATH "/%s", sysfs, pmu, file);
    return *found || errno == ENOENT;
}

static bool discover(struct pmc_catalogue *catalogue, const struct dirent *entry)
{
    const char *sysfs = catalogue->host->sysfs;
    struct pmc_pmu pmu = {.name = entry->d_name};
    bool has_cpus, has_cpumask;
    uint64_t type;

    if (!pmc_read_u64(&type, PMC_PMU_PATH "/type", sysfs, pmu.name))
        return errno != EMFILE && errno != ENFILE; /* a garbled PMU costs only itself */
    if ((type < PERF_TYPE_MAX && type != PERF_TYPE_RAW) || type > INT_MAX)
        return true;
    if (!look_for(sysfs, pmu.name, "cpus", &has_cpus) ||
        !look_for(sysfs, pmu.name, "cpumask", &has_cpumask))
        return false;

    bool core = has_cpus || strcmp(pmu.name, "cpu") == 0;
    if (core && !look_for(sysfs, pmu.name, "events/slots", &pmu.has_slots))
        return false;
    pmu.type = type;
    pmu.class = core ? PMC_PMU_CORE : PMC_PMU_OTHER;
    pmu.per_package = has_cpumask && !core;
    return insert(catalogue, &pmu, entry->d_ino);
}

static bool is_counter(const struct dirent *entry)
{
    for (size_t i = 0; i < PMC_COUNT(built_in); i++)
        if (strcmp(entry->d_name, built_in[i].name) == 0)
            return false;
    return entry->d_name[0] != '.' && !pmc_is_probe_source(entry->d_name);
}

static bool is_same(const struct pmc_pmu_node *node, const struct dirent *entry)
{
    return node->inode == entry->d_ino && strcmp(node->name, entry->d_name) == 0;
}

static bool is_known(const struct pmc_catalogue *catalogue, const struct dirent *entry)
{
    pmc_pmus_foreach(node, catalogue)
        if (is_same(node, entry))
            return true;
    return false;
}

static void retire_unlisted(struct pmc_catalogue *catalogue, struct dirent **entries, int count)
{
    for (struct pmc_pmu_node **place = &catalogue->pmus; *place;) {
        struct pmc_pmu_node *node = *place;
        bool listed = node->pmu.class == PMC_PMU_SOFTWARE || node->pmu.class == PMC_PMU_TRACEPOINT;

        for (int i = 0; i < count && !listed; i++)
            listed = is_same(node, entries[i]);
        if (listed) {
            place = &node->next;
        } else {
            *place = node->next;
            node->next = catalogue->retired;
            catalogue->retired = node;
        }
    }
}

static void describe_cores(struct pmc_catalogue *catalogue)
{
    size_t cores = 0;
    pfm_pmu_info_t table;

    pmc_pmus_foreach(node, catalogue)
        cores += node->pmu.class == PMC_PMU_CORE;
    pmc_pmus_foreach(node, catalogue) {
        if (node->pmu.class != PMC_PMU_CORE)
            continue;
        node->pmu.hybrid = cores > 1;
        if (cores == 1 && !node->model && pmc_libpfm_host_table(&table))
            node->model = table.name;
    }
}

bool pmc_pmus_refresh(struct pmc_catalogue *catalogue, struct pmc_error *error)
{
    struct dirent **entries = NULL;
    char path[PATH_MAX];

    for (size_t i = 0; i < PMC_COUNT(built_in); i++)
        if (!pmc_pmu_of_class(catalogue, built_in[i].class) && !insert(catalogue, &built_in[i], 0))
            return pmc_fail_memory(error);

    snprintf(path, sizeof path, PMC_PMU_PATH, catalogue->host->sysfs, "");
    int count = scandir(path, &entries, NULL, NULL);
    bool ok = count >= 0 || errno == ENOENT;
    if (ok)
        retire_unlisted(catalogue, entries, count);
    for (int i = 0; i < count && ok; i++)
        ok = !is_counter(entries[i]) || is_known(catalogue, entries[i]) ||
             discover(catalogue, entries[i]);
    if (!ok)
        pmc_error_set(error, pmc_errno_kind(errno),
                      "check --path.sysfs, and the limit on open files (ulimit -n)",
                      "cannot list the PMUs in %s: %m", path);
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free(entries);
    describe_cores(catalogue);
    return ok;
}

static void free_nodes(struct pmc_pmu_node *node)
{
    for (struct pmc_pmu_node *next; node; node = next) {
        next = node->next;
        pmc_labels_free(node->labels);
        free(node);
    }
}

void pmc_pmus_free(struct pmc_catalogue *catalogue)
{
    free_nodes(catalogue->pmus);
    free_nodes(catalogue->retired);
}
