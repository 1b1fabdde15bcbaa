/*
 * A scrape of a machine that is not at hand: the real groups and the real exposition, with the
 * stand-in behind the kernel seam.
 *
 *     seam SYSFS SPEC
 *
 * Prints a scrape's series, its median seconds of CPU time, and the bytes on the heap at its end.
 */
#include <err.h>
#include <malloc.h>
#include <stdlib.h>
#include <time.h>

#include "exporter/expose/exposition.h"
#include "pmc/group.h"
#include "tests/unit/fake_kernel.h"

enum { SCRAPES = 201 };

static double cpu_seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static int compare(const void *first, const void *second)
{
    double a = *(const double *)first, b = *(const double *)second;

    return (a > b) - (a < b);
}

static struct pmc_object *arm(const char *sysfs, const char *spec, struct pmc_error *error)
{
    struct pmc_host *host = pmc_host_new(sysfs, "/proc", error);
    struct pmc_catalogue *catalogue = host ? pmc_catalogue_new(host, error) : NULL;
    struct pmc_counters *counters = catalogue ? pmc_counters_new(host, catalogue, error) : NULL;
    struct pmc_groups *groups = counters ? pmc_groups_new(host, catalogue, counters, error) : NULL;

    if (!groups)
        return NULL;

    struct pmc_object *group =
        pmc_object_new(&pmc_group_kind, groups, "wide", json_loads(spec, 0, NULL), error);
    if (!group || !group->kind->plan(group, error) || !group->kind->open(group, NULL, error))
        return NULL;
    group->kind->run(group, true);
    return group;
}

static size_t count_series(const char *page, size_t length)
{
    size_t series = 0;

    for (size_t i = 1; i < length; i++)
        series += page[i - 1] == '\n' && page[i] != '#';
    return series;
}

int main(int count, char **words)
{
    if (count != 3)
        errx(2, "usage: seam SYSFS SPEC");

    struct pmc_error error;
    struct pmc_object *group = arm(words[1], words[2], &error);
    struct pmc_exposition *exposition = pmc_exposition_new();
    double seconds[SCRAPES];
    size_t series = 0, length;
    struct mallinfo2 heap;

    if (!group)
        errx(1, "%s: %s", error.field, error.detail);
    for (int i = 0; i < SCRAPES; i++) {
        fake_kernel_pass(15000000001, 3750000007); /* a scrape interval, a quarter on the PMU */

        double began = cpu_seconds();
        pmc_groups_fetch(group->module);
        bool read = group->kind->collect(
            group, pmc_exposition_begin(exposition, PMC_FORMAT_TEXT, INT64_MAX));
        char *page = pmc_exposition_finish(exposition, false, &length);
        seconds[i] = cpu_seconds() - began;

        if (!read || !page)
            errx(1, "a scrape failed");
        series = count_series(page, length);
        heap = mallinfo2();
        free(page);
    }
    qsort(seconds, SCRAPES, sizeof *seconds, compare);
    printf("%zu %g %zu\n", series, seconds[SCRAPES / 2], heap.uordblks + heap.hblkhd);
}
