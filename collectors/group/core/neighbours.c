#include "neighbours.h"

#include <stdlib.h>
#include <string.h>

static void clear(struct pmc_neighbour *neighbour)
{
    free(neighbour->path);
    free(neighbour->namespace);
    free(neighbour->pod);
    pmc_labels_free(neighbour->labels);
}

void pmc_neighbours_free(struct pmc_neighbours *neighbours)
{
    for (size_t i = 0; neighbours && i < neighbours->count; i++)
        clear(&neighbours->list[i]);
    free(neighbours);
}

uint64_t pmc_neighbour_time(const struct pmc_neighbour *neighbour, size_t mark)
{
    uint64_t before =
        mark == SIZE_MAX ? neighbour->at_reset : neighbour->at_marks[mark % PMC_MARKS];

    return neighbour->time - before;
}

static int compare_times(const void *first, const void *second, void *mark)
{
    uint64_t first_time = pmc_neighbour_time(first, *(size_t *)mark);
    uint64_t second_time = pmc_neighbour_time(second, *(size_t *)mark);

    return (first_time < second_time) - (first_time > second_time);
}

void pmc_neighbours_sort(struct pmc_neighbours *neighbours, size_t mark)
{
    qsort_r(neighbours->list, neighbours->count, sizeof *neighbours->list, compare_times, &mark);
}

static struct pmc_neighbour *least_important(struct pmc_neighbours *neighbours, size_t oldest_mark)
{
    struct pmc_neighbour *least = &neighbours->list[PMC_NEIGHBOURS_IN_READING];

    pmc_neighbours_sort(neighbours, SIZE_MAX);
    for (size_t i = PMC_NEIGHBOURS_IN_READING + 1; i < neighbours->count; i++)
        if (pmc_neighbour_time(&neighbours->list[i], oldest_mark) <=
            pmc_neighbour_time(least, oldest_mark))
            least = &neighbours->list[i];
    return least;
}

struct pmc_neighbour *pmc_neighbour_for(struct pmc_neighbours **link, const char *path,
                                        size_t oldest_mark)
{
    if (!*link && !(*link = calloc(1, sizeof **link)))
        return NULL;

    struct pmc_neighbours *neighbours = *link;
    struct pmc_neighbour *neighbour;
    for (size_t i = 0; i < neighbours->count; i++)
        if (strcmp(neighbours->list[i].path, path) == 0)
            return &neighbours->list[i];

    char *copy = strdup(path);
    if (!copy)
        return NULL;
    if (neighbours->count < PMC_NEIGHBOURS) {
        neighbour = &neighbours->list[neighbours->count++];
    } else {
        neighbour = least_important(neighbours, oldest_mark);
        clear(neighbour);
    }
    *neighbour = (struct pmc_neighbour){.path = copy};
    return neighbour;
}

void pmc_neighbour_name(struct pmc_neighbour *neighbour, const char *namespace, const char *pod)
{
    if (neighbour->pod || !namespace || !pod)
        return;
    free(neighbour->namespace);
    neighbour->namespace = strdup(namespace);
    neighbour->pod = strdup(pod);
    pmc_labels_free(neighbour->labels);
    neighbour->labels = NULL;
}
