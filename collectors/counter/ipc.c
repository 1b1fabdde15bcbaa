/* Instructions and cycles, and the free-running registers that count them without a counter. */
#include <stdlib.h>

#include "counters.h"
#include "pmc/kernel.h"

static const char *const event_names[PMC_PAIR] = {"instructions", "cycles"};
static const char *const register_names[PMC_PAIR] = {"msr/irperf/", "msr/aperf/"};

bool pmc_ipc_encodings(struct pmc_catalogue *catalogue, unsigned levels, int cpu,
                       struct pmc_encoding encodings[PMC_PAIR], struct pmc_error *error)
{
    for (size_t i = 0; i < PMC_PAIR; i++) {
        struct pmc_event *event = pmc_event_resolve(catalogue, event_names[i], levels, error);
        if (!event)
            return false;

        encodings[i] = event->encodings[0];
        for (size_t other = 1; other < event->count; other++) {
            struct pmc_cpus cpus;

            pmc_pmu_cpus(catalogue, event->encodings[other].pmu, &cpus);
            if (pmc_cpus_has(&cpus, cpu))
                encodings[i] = event->encodings[other];
        }
        free(event);
    }
    return true;
}

/* sysfs also lists a register that is switched off, so count this thread with it for a moment. */
static bool advances(const struct pmc_event *event)
{
    int fd = pmc_perf_open(&event->encodings[0].attr, 0, -1, -1, 0);
    uint64_t count = 0;

    if (fd < 0)
        return false;
    pmc_perf_read(fd, &count, sizeof count);
    pmc_perf_close(fd);
    return count > 0;
}

static void look_for_registers(struct pmc_counters *counters)
{
    for (size_t i = 0; i < PMC_PAIR; i++) {
        struct pmc_error absent;
        struct pmc_event *event =
            pmc_event_resolve(counters->catalogue, register_names[i], PMC_LEVEL_ALL, &absent);

        if (event && advances(event))
            counters->ipc_registers[i] = event;
        else
            free(event);
    }
    counters->looked_for_registers = true;
}

/* NULL if the host has none that works. */
static const struct pmc_encoding *register_for(struct pmc_counters *counters, size_t which)
{
    if (!counters->looked_for_registers)
        look_for_registers(counters);
    if (!counters->ipc_registers[which])
        return NULL;
    /* APERF goes on in a guest, so it is no partner for instructions that leave guests out. */
    if (!counters->ipc_registers[PMC_INSTRUCTIONS] && pmc_guests_own_pmu(counters->catalogue))
        return NULL;
    return counters->ipc_registers[which]->encodings;
}

void pmc_ipc_prefer_registers(struct pmc_set *set)
{
    for (size_t i = 0; i < PMC_PAIR; i++) {
        const struct pmc_encoding *free_running = register_for(set->counters, i);

        if (free_running)
            set->events[i].encoding = free_running;
    }
}

bool pmc_ipc_takes_one_counter(struct pmc_counters *counters)
{
    return register_for(counters, PMC_CYCLES) && !register_for(counters, PMC_INSTRUCTIONS);
}

json_t *pmc_ipc_source(struct pmc_counters *counters)
{
    json_t *source = json_object();

    for (size_t i = 0; i < PMC_PAIR; i++) {
        const char *name = register_for(counters, i) ? register_names[i] : event_names[i];

        json_object_set_new(source, event_names[i], json_string(name));
    }
    return source;
}
