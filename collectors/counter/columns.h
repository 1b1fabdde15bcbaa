/* The columns of BPF's rows that one set has, and the handles that are behind them on each CPU. */
#pragma once

#include "handle.h"
#include "pmc/bpf.h"

struct pmc_columns {
    LIST_ENTRY(pmc_columns) link; /* by rising `first` */
    const struct pmc_shared_set *set;
    size_t users;
    size_t first, count; /* the set's members, and then its running clock if it has one */
    bool has_clock;

    /* On some CPU, since the rows were last drained. */
    bool waited; /* for the PMU */
    bool stuck;

    struct pmc_installed {
        struct pmc_handle *handle; /* held; or NULL */
        struct pmc_handle *wanted;
        struct pmc_handle_times times;
    } cpus[];
};

LIST_HEAD(pmc_column_list, pmc_columns);

/* Those that the set has, or else the first that are free. */
struct pmc_columns *pmc_columns_hold(struct pmc_column_list *list, const struct pmc_shared_set *set,
                                     struct pmc_error *error);
/* The last user must leave no handle installed. */
void pmc_columns_release(struct pmc_columns *columns);

/* Each takes effect at the CPU's next flush. One must come between an uninstall and an install. */
void pmc_columns_uninstall(struct pmc_columns *columns, struct pmc_bpf *bpf, int cpu);
bool pmc_columns_install(struct pmc_columns *columns, struct pmc_bpf *bpf, int cpu);
/* After a flush of that CPU: brings its handle up to date, with no further interrupt if it can. */
void pmc_columns_fetch(struct pmc_columns *columns, struct pmc_bpf *bpf, int cpu, bool flushed);
