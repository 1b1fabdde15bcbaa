/* What the discovered sources hand to a scrape. */
#include <errno.h>
#include <stdio.h>

#include "nics.h"

static const struct pmc_family stat_family = {
    "pmc_nic_stat", PMC_UNTYPED, "A statistic of a NIC as its driver reports it, counter or not."};

static void note_register(struct pmc_device_set *set, const struct pmc_device *device,
                          const struct pmc_mmr *mmr, const struct pmc_mmr_state *state)
{
    char item[2 * PMC_MMR_NAME_SIZE];
    struct pmc_error cause;
    snprintf(item, sizeof item, "%s/%s", device->name, mmr->name);
    pmc_mmr_fault(state, mmr, &cause);
    pmc_gaps_note(&set->gaps, item, &cause);
}

static void note_port(struct pmc_device_set *set, const struct pmc_device *device, const char *port,
                      const char *hint, const char *what)
{
    char item[2 * PMC_MMR_NAME_SIZE];
    struct pmc_error cause;
    if (port)
        snprintf(item, sizeof item, "%s/port%s", device->name, port);
    else
        snprintf(item, sizeof item, "%s/traffic", device->name);
    pmc_error_set(&cause, PMC_UNSUPPORTED, hint, "%s %s", port ? "the port" : "the device", what);
    pmc_gaps_note(&set->gaps, item, &cause);
}

/* Whether it and a neighbour are refused, as all are on a port without the standard counters. */
static bool refused_in_a_run(const struct pmc_device *device, size_t index)
{
    const struct pmc_mmr_state *states = device->nic_states->states;
    if (!pmc_mmr_refused(&states[index]))
        return false;
    if (index > 0 && pmc_mmr_refused(&states[index - 1]))
        return true;
    return index + 1 < device->catalogue->count && pmc_mmr_refused(&states[index + 1]);
}

static const char *port_of(const struct pmc_mmr *mmr)
{
    for (const char **pair = mmr->labels->pairs; pair[0]; pair += 2)
        if (strcmp(pair[0], "port") == 0)
            return pair[1];
    return NULL;
}

static void note_faulty(struct pmc_device_set *set, const struct pmc_device *device, size_t index)
{
    const struct pmc_mmr *mmr = &device->catalogue->mmrs[index];
    const struct pmc_mmr_state *state = &device->nic_states->states[index];
    const char *port = port_of(mmr);
    if (port && refused_in_a_run(device, index))
        note_port(set, device, port,
                  "its other counters are served; to silence this, leave these out with "
                  "nics.stats.exclude",
                  "refuses to give some of the counters that it lists");
    else
        note_register(set, device, mmr, state);
}

static void collect_stats(struct pmc_device_set *set, const struct pmc_device *device,
                          struct pmc_scrape *scrape)
{
    const struct pmc_mmr *mmrs = device->catalogue->mmrs;
    const struct pmc_mmr_state *states = device->nic_states->states;
    for (const struct pmc_link *link = device->links; link; link = link->next) {
        const char *port = link->port ? link->port->pairs[1] : NULL;
        if (!pmc_traffic_has_bytes(device->catalogue->traffic, states, port))
            note_port(set, device, port, "look for its driver's own counters in pmc_nic_stat",
                      "has no counter that is known to count its bytes");
    }

    struct pmc_count counts[128];
    size_t gathered = 0;
    for (size_t i = 0; i < device->catalogue->count; i++) {
        const struct pmc_mmr *mmr = &mmrs[i];
        const struct pmc_mmr_state *state = &states[i];
        if (pmc_mmr_faulty(state, mmr))
            note_faulty(set, device, i);
        if (state->failure)
            continue;
        if (state->negative) {
            scrape->real(scrape, &stat_family, device->labels, mmr->labels, (int64_t)state->raw);
            continue;
        }
        counts[gathered++] = (struct pmc_count){mmr->labels, pmc_mmr_raw(state, mmr)};
        if (gathered == PMC_COUNT(counts)) {
            scrape->counts(scrape, &stat_family, device->labels, counts, gathered);
            gathered = 0;
        }
    }
    scrape->counts(scrape, &stat_family, device->labels, counts, gathered);
}

/* Hands over a whole device, or none of it and returns how many series were left out. */
static size_t collect_device(struct pmc_device_set *set, const struct pmc_device *device,
                             struct pmc_scrape *scrape, size_t *room)
{
    if (device->failure == ENODEV)
        return 0;
    if (device->failure) {
        struct pmc_error cause;
        pmc_device_failed(device, "read", device->failure, &cause);
        pmc_gaps_note(&set->gaps, device->name, &cause);
    }

    const struct pmc_registers *catalogue = device->failure ? NULL : device->catalogue;
    bool has_stats = catalogue && !set->source->only_traffic;
    size_t series = pmc_link_count_series(device->links);
    if (catalogue)
        series += catalogue->traffic_series;
    if (has_stats)
        series += catalogue->count;
    if (series > *room)
        return series;
    *room -= series;
    pmc_link_collect(device->links, device->labels, scrape);
    if (catalogue)
        pmc_traffic_collect(catalogue->traffic, device->nic_states->states, device->labels, scrape);
    if (has_stats)
        collect_stats(set, device, scrape);
    return 0;
}

/* False if a device did not answer. */
static bool collect_devices(struct pmc_nics *nics, struct pmc_device_set *set,
                            struct pmc_scrape *scrape, size_t *room)
{
    struct pmc_error error;
    bool all_answered = true;
    size_t left_out = 0;
    for (const struct pmc_device *device = pmc_device_set_first(set); device;
         device = device->hh.next) {
        if (pmc_device_set_answered(set, device, &error)) {
            left_out += collect_device(set, device, scrape, room);
        } else {
            pmc_gaps_note(&set->gaps, device->name, &error);
            all_answered = false;
        }
    }
    if (left_out) {
        pmc_error_set(&error, PMC_LIMIT, "raise limits.series, or narrow the nics filters",
                      "%zu series do not fit under the limit of %lld", left_out,
                      (long long)nics->host->limits.series);
        pmc_gaps_note(&set->gaps, "series", &error);
    }
    return all_answered;
}

bool pmc_nics_collect(struct pmc_nics *nics, size_t collector, struct pmc_scrape *scrape,
                      size_t *room)
{
    struct pmc_device_set *set = nics->sets[collector];
    struct pmc_error error;
    bool succeeded = pmc_device_set_read_all(set, scrape->deadline, &error);
    if (succeeded)
        succeeded = collect_devices(nics, set, scrape, room);
    else
        pmc_gaps_note(&set->gaps, "devices", &error);
    pmc_gaps_end_round(&set->gaps);
    pmc_gaps_collect(&set->gaps, scrape);
    pmc_changes_follow(nics->changes[collector]);
    return succeeded;
}

void pmc_nics_collect_configured(struct pmc_nics *nics, struct pmc_scrape *scrape)
{
    for (size_t i = nics->discovering; i < nics->count; i++) {
        struct pmc_error error;
        /* Only its first try can fall to a scrape. A timer makes the others. */
        if (!nics->sets[i]->needed)
            pmc_nics_prepare(nics, nics->sets[i], scrape->deadline, &error);
        pmc_gaps_collect(&nics->sets[i]->gaps, scrape);
    }
}
