#include "vendor_tables.h"

#include <glob.h>
#include <limits.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "pmc/check.h"
#include "pmc/file.h"
#include "pmc/log.h"
#include "pmus.h"
#include "vendor_file.h"

#define HINT_INSTALL                                                                               \
    "install the package pmc-exporter-events, or run `make events`, or point --path.events at "    \
    "tools/perf/pmu-events/arch in Linux's source"

enum { LARGEST_FILE = 16 << 20 }; /* twenty times the largest in Linux 6.12 */

void pmc_catalogue_set_tables(struct pmc_catalogue *catalogue, const char *path)
{
    catalogue->tables_path = path;
}

/* A build has them beside the program; an installation, under its prefix. */
static void find_root(const struct pmc_catalogue *catalogue, char root[PATH_MAX])
{
    char program[PATH_MAX / 2] = "";

    if (catalogue->tables_path) {
        snprintf(root, PATH_MAX, "%s", catalogue->tables_path);
        return;
    }
    if (readlink("/proc/self/exe", program, sizeof program - 1) > 0)
        *strrchr(program, '/') = '\0';
    snprintf(root, PATH_MAX, "%s/events", program);
    if (access(root, F_OK) != 0)
        snprintf(root, PATH_MAX, "%.*s/share/pmc_exporter/events",
                 (int)((strrchr(program, '/') ?: program) - program), program);
}

static void note_damage(struct pmc_vendor_tables *tables, const struct pmc_error *error)
{
    pmc_log_error(PMC_WARN, error, "an event table is damaged");
    if (tables->damaged++ == 0)
        tables->damage = *error;
}

static void read_file(const struct pmc_vendor_reader *reader, const char *path,
                      struct pmc_vendor_tables *tables)
{
    struct pmc_error error;
    size_t length;
    char *text = pmc_file_load(path, LARGEST_FILE, &length, &error);

    if (!text || !pmc_vendor_read(reader, text, length, &error)) {
        pmc_error_set(&error, PMC_READ_ERROR, error.hint, "%.200s%s%.300s", text ? path : "",
                      text ? ": " : "", error.detail);
        note_damage(tables, &error);
    }
    free(text);
}

/* Reads the JSON files of the folders that a pattern names below `base`. False for none. */
static bool read_folders(const struct pmc_vendor_reader *reader, const char *base,
                         const char *folders, struct pmc_vendor_tables *tables)
{
    char pattern[3 * PATH_MAX], *end = pattern;
    glob_t files = {0};

    for (; *base; *end++ = *base++)
        if (strchr("*?[\\", *base))
            *end++ = '\\';
    snprintf(end, PATH_MAX, "%s/*.json", folders);

    bool found = glob(pattern, 0, NULL, &files) == 0;
    for (size_t i = 0; i < files.gl_pathc; i++)
        read_file(reader, files.gl_pathv[i], tables);
    globfree(&files);
    return found;
}

/* The map's rows are "pattern,version,folder,type", and the first that matches counts. */
static bool find_folder(const char *map, const struct pmc_cpu_model *model, char folder[100])
{
    char pattern[256];

    for (const char *row = map + pmc_byte_order_mark(map); *row; row += strspn(row, "\n")) {
        if (sscanf(row, "%255[^,#\n],%*[^,\n],%98[^,\r\n]", pattern, folder + 1) == 2 &&
            pmc_cpu_model_matches(model, pattern)) {
            folder[0] = '/';
            return true;
        }
        row = strchrnul(row, '\n');
    }
    return false;
}

static void read_model(const struct pmc_vendor_reader *reader, const char *base, const char *map,
                       const struct pmc_cpu_model *model)
{
    struct pmc_error error;
    char folder[100];

    if (!find_folder(map, model, folder))
        return;
    snprintf(reader->into->folder, sizeof reader->into->folder, "%s%s", model->arch, folder);
    if (read_folders(reader, base, folder, reader->into))
        return;
    pmc_error_set(&error, PMC_READ_ERROR, PMC_HINT_TABLES,
                  "%.300s%s: this CPU's folder is missing, empty or unreadable", base, folder);
    note_damage(reader->into, &error);
}

/* Arm's kinds of core have a folder each, and the PMUs of each system-on-chip one more. */
static void read_arm(const struct pmc_catalogue *catalogue, struct pmc_vendor_reader reader,
                     const char *base, const char *map)
{
    const struct pmc_pmu *core = pmc_pmu_of_class(catalogue, PMC_PMU_CORE);
    struct pmc_cpus cpus;

    read_folders(&reader, base, "/*/*/sys", reader.into);
    if (!core || !core->hybrid)
        read_model(&reader, base, map, &catalogue->cpu);
    pmc_pmus_foreach(node, catalogue) {
        if (!node->pmu.hybrid)
            continue;
        pmc_pmu_cpus(catalogue, &node->pmu, &cpus);

        struct pmc_cpu_model model = pmc_cpu_model_read(catalogue->host, pmc_cpus_next(&cpus, 0));
        reader.core = node->name;
        read_model(&reader, base, map, &model);
    }
}

static bool load(struct pmc_catalogue *catalogue, struct pmc_error *error)
{
    struct pmc_vendor_tables *tables = &catalogue->tables, standard = {0};
    char root[PATH_MAX], base[PATH_MAX], path[PATH_MAX];
    size_t length;

    find_root(catalogue, root);
    snprintf(base, sizeof base, "%.4000s/%s", root, catalogue->cpu.arch);
    snprintf(path, sizeof path, "%.4050s/mapfile.csv", base);

    char *map = pmc_file_load(path, LARGEST_FILE, &length, error);
    if (!map)
        return pmc_fail(error, PMC_UNSUPPORTED, HINT_INSTALL,
                        "perf's event tables are missing: %.400s", error->detail);

    struct pmc_vendor_reader reader = {.into = &standard};
    read_folders(&reader, base, "", tables);
    pmc_vendor_sort(&standard);
    reader = (struct pmc_vendor_reader){.into = tables, .standard = &standard};
    if (strcmp(catalogue->cpu.arch, "arm64") == 0)
        read_arm(catalogue, reader, base, map);
    else
        read_model(&reader, base, map, &catalogue->cpu);
    pmc_vendor_sort(tables);
    pmc_vendor_clear(&standard);
    free(map);
    return true;
}

const struct pmc_vendor_tables *pmc_vendor_tables(struct pmc_catalogue *catalogue,
                                                  struct pmc_error *error)
{
    const struct pmc_vendor_tables *tables = &catalogue->tables;

    if (!catalogue->cpu.arch) {
        pmc_error_set(
            error, PMC_UNSUPPORTED, "check --path.procfs and --path.sysfs",
            "perf's event tables are read for x86, arm64 and POWER, and this CPU is none of them");
        return NULL;
    }
    /* Tables that are missing may be installed later. */
    if (!catalogue->tables_loaded && !load(catalogue, error))
        return NULL;
    catalogue->tables_loaded = true;
    if (tables->events.count || tables->metrics.count)
        return tables;
    if (tables->damaged)
        *error = tables->damage;
    else
        pmc_error_set(error, PMC_UNSUPPORTED,
                      "point --path.events at tools/perf/pmu-events/arch in a newer Linux's source",
                      "perf's event tables have nothing for this CPU, %s", catalogue->cpu.id);
    return NULL;
}

static bool is_compatible(const struct pmc_catalogue *catalogue, const struct pmc_pmu *pmu,
                          const char *pattern)
{
    char identifier[64];
    regmatch_t match;
    regex_t regex;

    if (!pmc_read_text(identifier, sizeof identifier, PMC_PMU_PATH "/identifier",
                       catalogue->host->sysfs, pmu->name) ||
        regcomp(&regex, pattern, REG_EXTENDED) != 0)
        return false;

    bool matches = regexec(&regex, identifier, 1, &match, 0) == 0 && match.rm_so == 0 &&
                   !identifier[match.rm_eo];
    regfree(&regex);
    return matches;
}

static bool is_for(const struct pmc_catalogue *catalogue, const struct pmc_vendor_entry *entry,
                   const struct pmc_pmu *pmu)
{
    if (!*entry->pmu)
        return pmu->class == PMC_PMU_CORE;
    return pmc_pmu_name_covers(entry->pmu, pmu->name) &&
           (!*entry->compat || is_compatible(catalogue, pmu, entry->compat));
}

bool pmc_vendor_is_present(const struct pmc_catalogue *catalogue,
                           const struct pmc_vendor_entry *entry)
{
    pmc_pmus_foreach(node, catalogue)
        if (*entry->compat && is_for(catalogue, entry, &node->pmu))
            return true;
    return !*entry->compat;
}

static const struct pmc_vendor_entry *find_event(struct pmc_catalogue *catalogue,
                                                 const struct pmc_pmu *pmu, const char *name)
{
    struct pmc_error ignored;
    const struct pmc_vendor_tables *tables =
        strchr(name, ':') ? NULL : pmc_vendor_tables(catalogue, &ignored);
    size_t at = 0, count = tables ? pmc_vendor_find(&tables->events, name, &at) : 0;

    for (; count > 0; count--, at++) {
        const struct pmc_vendor_entry *entry = tables->events.entries[at];

        if (pmu ? is_for(catalogue, entry, pmu) : pmc_vendor_is_present(catalogue, entry))
            return entry;
    }
    return NULL;
}

const struct pmc_vendor_entry *pmc_vendor_event(struct pmc_catalogue *catalogue,
                                                const struct pmc_pmu *pmu, const char *name)
{
    /* The defaults ask these two for events that they may lack, and no table has any for them. */
    if (strcmp(pmu->name, "msr") == 0 || strcmp(pmu->name, "power") == 0)
        return NULL;
    return find_event(catalogue, pmu, name);
}

const struct pmc_vendor_entry *pmc_vendor_event_anywhere(struct pmc_catalogue *catalogue,
                                                         const char *name)
{
    return find_event(catalogue, NULL, name);
}

void pmc_vendor_walk(struct pmc_catalogue *catalogue, struct pmc_walk *walk)
{
    struct pmc_error ignored;
    const struct pmc_vendor_tables *tables = pmc_vendor_tables(catalogue, &ignored);
    char name[PMC_EVENT_NAME_SIZE];

    for (size_t i = 0, first; tables && i < tables->events.count; i++) {
        const struct pmc_vendor_entry *entry = tables->events.entries[i];
        bool shared = pmc_vendor_find(&tables->events, entry->name, &first) > 1 && *entry->pmu;

        if (shared)
            snprintf(name, sizeof name, "%s/%s/", entry->pmu, entry->name);
        if (pmc_vendor_is_present(catalogue, entry))
            walk->visit(walk, &(struct pmc_event_entry){shared ? name : entry->name, PMC_VENDOR,
                                                        entry->description, NULL});
    }
}

void pmc_vendor_check(struct pmc_catalogue *catalogue, json_t *checks)
{
    struct pmc_error error;
    const struct pmc_vendor_tables *tables = pmc_vendor_tables(catalogue, &error);

    if (tables && !tables->damaged)
        pmc_check_passed(checks, "vendor_tables",
                         "perf's tables for %s have %zu events and %zu metrics",
                         *tables->folder ? tables->folder : catalogue->cpu.arch,
                         tables->events.count, tables->metrics.count);
    else
        pmc_check_failed(checks, "vendor_tables", tables ? &tables->damage : &error);
}
