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
    pmc_faults_note(&set->faults, item, &cause);
}

static void note_port(struct pmc_device_set *set, const struct pmc_device *device, const char *port,
                      const char *hint, const char *what)
{
    char item[2 * PMC_MMR_NAME_SIZE];
    struct pmc_error cause;
    snprintf(item, sizeof item, "%s/%s%s", device->name, port ? "port" : "traffic",
             port ? port : "");
    pmc_error_set(&cause, PMC_UNSUPPORTED, hint, "%s %s", port ? "the port" : "the device", what);
    pmc_faults_note(&set->faults, item, &cause);
}

/* A port that refuses a whole run of registers, as one without the standard counters does, has one
 * fault. */
static void note_faulty(struct pmc_device_set *set, const struct pmc_device *device, size_t index)
{
    const struct pmc_mmr *mmr = &device->catalogue->mmrs[index];
    const struct pmc_mmr_state *state = &device->nic_states->states[index];
    const char *const *port = &mmr->labels->pairs[2];
    bool in_a_run = pmc_mmr_refused(state) &&
                    ((index > 0 && pmc_mmr_refused(state - 1)) ||
                     (index + 1 < device->catalogue->count && pmc_mmr_refused(state + 1)));
    if (in_a_run && port[0] && strcmp(port[0], "port") == 0)
        note_port(set, device, port[1],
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
    for (size_t i = 0, count = device->catalogue->count; i < count; i++) {
        const struct pmc_mmr *mmr = &mmrs[i];
        const struct pmc_mmr_state *state = &states[i];
        if (pmc_mmr_faulty(state, mmr))
            note_faulty(set, device, i);
        if (state->negative && !state->failure)
            scrape->real(scrape, &stat_family, device->labels, mmr->labels, (int64_t)state->raw);
        else if (!state->failure)
            scrape->count(scrape, &stat_family, device->labels, mmr->labels,
                          pmc_mmr_raw(state, mmr));
    }
}

/* Hands over a whole device, or none of it and returns how many series were left out. */
static size_t collect_device(struct pmc_device_set *set, const struct pmc_device *device,
                             struct pmc_scrape *scrape, size_t *room)
{
    if (device->failure && device->failure != ENODEV) {
        struct pmc_error cause;
        pmc_device_failed(device, "read", device->failure, &cause);
        pmc_faults_note(&set->faults, device->name, &cause);
    }
    if (device->failure == ENODEV)
        return 0;

    const struct pmc_registers *catalogue = device->failure ? NULL : device->catalogue;
    bool has_stats = catalogue && !set->source->only_traffic;
    size_t series = pmc_link_count_series(device->links) +
                    (catalogue ? pmc_traffic_count(catalogue->traffic) : 0) +
                    (has_stats ? catalogue->count : 0);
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

bool pmc_nics_collect(struct pmc_nics *nics, size_t collector, struct pmc_scrape *scrape,
                      size_t *room)
{
    struct pmc_device_set *set = nics->sets[collector];
    struct pmc_error error;
    bool answered = pmc_device_set_read_all(set, scrape->deadline, &error);
    bool all_answered = answered;
    size_t left_out = 0;
    for (const struct pmc_device *device = answered ? pmc_device_set_first(set) : NULL; device;
         device = device->hh.next) {
        if (pmc_device_set_answered(set, device, &error)) {
            left_out += collect_device(set, device, scrape, room);
        } else {
            pmc_faults_note(&set->faults, device->name, &error);
            all_answered = false;
        }
    }

    if (left_out)
        pmc_error_set(&error, PMC_LIMIT, "raise limits.series, or narrow the nics filters",
                      "%zu series do not fit under the limit of %lld", left_out,
                      (long long)nics->host->limits.series);
    if (left_out || !answered)
        pmc_faults_note(&set->faults, left_out ? "series" : "devices", &error);
    pmc_faults_end_round(&set->faults);
    pmc_gaps_collect(&set->gaps, scrape);
    return all_answered;
}

void pmc_nics_collect_configured(struct pmc_nics *nics, struct pmc_scrape *scrape)
{
    for (size_t i = nics->discovering; i < nics->count; i++) {
        struct pmc_error error;
        pmc_nics_prepare(nics, nics->sets[i], scrape->deadline, &error);
        pmc_gaps_collect(&nics->sets[i]->gaps, scrape);
    }
}
