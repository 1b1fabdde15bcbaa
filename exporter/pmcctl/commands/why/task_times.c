#include "task_times.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>

#include "exporter/pmcctl/reading/fold.h"
#include "pmc/duration.h"
#include "pmc/file.h"
#include "pmc/text.h"

enum { RAN, WAITED, PATH_SIZE = 64 };

/* Returns the seconds for which the thread has run since it was last seen. */
static double look_at_thread(struct pmc_task_times *times, pid_t process, pid_t thread)
{
    const json_t *last = json_object_get(times->by_thread, PMC_DECIMAL(thread));
    double ran_before = json_number_value(json_array_get(last, RAN));
    double waited_before = json_number_value(json_array_get(last, WAITED));
    char text[128], *rest;

    if (!pmc_read_text(text, sizeof text, "/proc/%d/task/%d/schedstat", process, thread))
        return 0;
    double ran = (double)strtoull(text, &rest, 10) / PMC_SECOND;
    double waited = (double)strtoull(rest, NULL, 10) / PMC_SECOND;

    if (ran < ran_before || waited < waited_before) { /* another thread has got its id */
        ran_before = 0;
        waited_before = 0;
    }
    json_object_set_new(times->by_thread, PMC_DECIMAL(thread), json_pack("[ff]", ran, waited));
    times->threads++;
    times->ran += ran - ran_before;
    times->waited += waited - waited_before;
    return ran - ran_before;
}

static void add_children(json_t *processes, pid_t process, pid_t thread)
{
    char path[PATH_SIZE];
    int child;

    snprintf(path, sizeof path, "/proc/%d/task/%d/children", process, thread);
    FILE *children = fopen(path, "re");
    if (!children)
        return;
    while (fscanf(children, "%d", &child) == 1)
        json_array_append_new(processes, json_integer(child));
    fclose(children);
}

/* Adds its children to `processes`. */
static void look_at_process(struct pmc_task_times *times, pid_t process, json_t *processes)
{
    char path[PATH_SIZE];

    snprintf(path, sizeof path, "/proc/%d/task", process);
    DIR *threads = opendir(path);
    if (!threads)
        return;
    for (const struct dirent *entry; (entry = readdir(threads));) {
        uint64_t thread;

        if (!pmc_parse_u64(entry->d_name, &thread))
            continue;
        pmc_member_add(times->by_process, PMC_DECIMAL(process),
                       look_at_thread(times, process, (pid_t)thread));
        add_children(processes, process, (pid_t)thread);
    }
    closedir(threads);
}

void pmc_task_times_update(struct pmc_task_times *times)
{
    json_t *processes = json_pack("[i]", times->root);
    double most = 0;

    times->threads = 0;
    times->busiest = times->root;
    for (size_t i = 0; i < json_array_size(processes); i++) {
        pid_t process = (pid_t)json_integer_value(json_array_get(processes, i));

        look_at_process(times, process, processes);
        double ran = pmc_member_number(times->by_process, PMC_DECIMAL(process));
        if (ran > most) {
            most = ran;
            times->busiest = process;
        }
    }
    json_decref(processes);
}

void pmc_task_times_begin(struct pmc_task_times *times, pid_t root)
{
    *times = (struct pmc_task_times){root, .by_thread = json_object(), .by_process = json_object()};
    pmc_task_times_update(times);
    times->ran = 0;
    times->waited = 0;
    json_object_clear(times->by_process);
}

void pmc_task_times_free(struct pmc_task_times *times)
{
    json_decref(times->by_thread);
    json_decref(times->by_process);
}
