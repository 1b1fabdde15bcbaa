#include "link.h"

#include <errno.h>
#include <stdlib.h>

enum { BYTES_IN_A_MEGABIT = 125000 };

static const struct pmc_family up = {"pmc_nic_up", PMC_GAUGE, "Whether a link can carry traffic."},
                               speed = {"pmc_nic_speed_bytes_per_second", PMC_GAUGE,
                                        "The speed of a link."},
                               info = {"pmc_nic_info", PMC_GAUGE,
                                       "1, labelled with what is known of a link."};

static const char *known(const char *text)
{
    return text && *text ? text : NULL;
}

int pmc_link_add(struct pmc_link **list, const struct pmc_link_facts *facts)
{
    struct pmc_link *link = calloc(1, sizeof *link);
    if (!link)
        return ENOMEM;
    link->port = facts->port ? pmc_labels_new("port", facts->port) : NULL;
    link->info =
        pmc_labels_new("port", facts->port, "driver", known(facts->driver), "firmware",
                       known(facts->firmware), "state", known(facts->state), "physical_state",
                       known(facts->physical_state), "link_layer", known(facts->link_layer));
    link->has_state = known(facts->state);
    link->up = facts->up;
    link->speed = facts->speed;
    if (!link->info || (facts->port && !link->port)) {
        pmc_link_free(link);
        return ENOMEM;
    }
    while (*list)
        list = &(*list)->next;
    *list = link;
    return 0;
}

void pmc_link_free(struct pmc_link *list)
{
    for (struct pmc_link *next; list; list = next) {
        next = list->next;
        pmc_labels_free(list->port);
        pmc_labels_free(list->info);
        free(list);
    }
}

size_t pmc_link_count_series(const struct pmc_link *list)
{
    size_t count = 0;
    for (const struct pmc_link *link = list; link; link = link->next) {
        count++; /* its info */
        if (link->has_state)
            count++;
        if (link->speed)
            count++;
    }
    return count;
}

void pmc_link_collect(const struct pmc_link *list, struct pmc_labels *device,
                      struct pmc_scrape *scrape)
{
    for (const struct pmc_link *link = list; link; link = link->next) {
        scrape->count(scrape, &info, device, link->info, 1);
        if (link->has_state)
            scrape->count(scrape, &up, device, link->port, link->up);
        if (link->speed)
            scrape->count(scrape, &speed, device, link->port, link->speed * BYTES_IN_A_MEGABIT);
    }
}
