/* Fuzz targets for lists of CPUs, durations, processes, cgroups' paths and their logs' links. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collectors/group/cgroup/pod_names.h"
#include "pmc/cpus.h"
#include "pmc/duration.h"
#include "pmc/process.h"
#include "targets.h"

static void fuzz_cpus(const char *text, PMC_UNUSED size_t length)
{
    struct pmc_error error = {0};
    struct pmc_cpus cpus, again;
    json_t *shortest = pmc_cpus_parse(text, &cpus, &error) ? pmc_cpus_json(&cpus) : NULL;

    fuzz_expect_explained(shortest, &error);
    if (shortest && !(pmc_cpus_parse(json_string_value(shortest), &again, &error) &&
                      memcmp(&cpus, &again, sizeof cpus) == 0))
        abort();
    json_decref(shortest);
}

FUZZ_TARGET(cpus, fuzz_cpus);

static void fuzz_duration(const char *text, PMC_UNUSED size_t length)
{
    struct pmc_error error = {0};
    int64_t duration, again;
    bool accepted = pmc_duration_parse(text, &duration, &error);

    fuzz_expect_explained(accepted, &error);
    if (accepted &&
        !(pmc_duration_parse(PMC_DURATION(duration), &again, &error) && again == duration))
        abort();
}

FUZZ_TARGET(duration, fuzz_duration);

/* The text as a whole line, and then as the name that a process gave itself. */
static void fuzz_process(const char *text, PMC_UNUSED size_t length)
{
    struct pmc_process process;
    char *line;

    pmc_process_parse_stat(text, &process);
    if (asprintf(&line, "1 (%s) S 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23", text) < 0)
        return;
    pmc_process_parse_stat(line, &process);
    if (process.parent != 4 || process.started != 22 || process.user_ticks != 14 + 16 ||
        process.system_ticks != 15 + 17 || process.exiting)
        abort();
    free(line);
}

FUZZ_TARGET(process, fuzz_process);

/* The first byte says how much of the path root has made. */
static void fuzz_cgroup_layout(const char *text, PMC_UNUSED size_t length)
{
    struct pmc_cgroup_layout layout, untrusted;

    if (!text[0] || text[1] != '/')
        return;
    const char *path = text + 1;
    pmc_cgroup_layout_read(path, (unsigned char)text[0], &layout);
    if (layout.roles & ~layout.within || !strstr(path, layout.container_id) ||
        !strstr(path, layout.systemd_unit) || !strstr(path, layout.slurm_job_id))
        abort();
    pmc_cgroup_layout_read(path, 0, &untrusted);
    if (*untrusted.pod_uid || *untrusted.slurm_job_id ||
        (*untrusted.container_id && !untrusted.rootless))
        abort();
}

FUZZ_TARGET(cgroup_layout, fuzz_cgroup_layout);

/* A link's name, a space, and its target. */
static void fuzz_log_link(const char *text, PMC_UNUSED size_t length)
{
    const char *target = strchr(text, ' ');
    char *name = target ? strndup(text, target - text) : NULL;
    struct pmc_log_link link;

    if (name && pmc_log_link_parse(&link, name, target + 1)) {
        const char *parts[] = {link.name.namespace, link.name.pod, link.name.container,
                               link.pod_uid};

        for (size_t i = 0; i < PMC_COUNT(parts); i++)
            if (!*parts[i] || strchr(parts[i], '/') || !strstr(target, parts[i]))
                abort();
        if (!strstr(name, link.id))
            abort();
    }
    free(name);
}

FUZZ_TARGET(log_link, fuzz_log_link);
