#include "kinds.h"

#include "pmc/group.h"
#include "pmc/nic.h"
#include "pmc/slice.h"

const struct pmc_kind_row pmc_kinds[PMC_KINDS] = {
    [PMC_GROUPS] = {&pmc_group_kind, {"pmc_group_state", PMC_GAUGE, "1 for a group's state."}},
    [PMC_SLICES] = {&pmc_slice_kind, {"pmc_slice_state", PMC_GAUGE, "1 for a slice's state."}},
    [PMC_CONTEXTS] = {&pmc_context_kind,
                      {"pmc_context_state", PMC_GAUGE, "1 for a context's state."}},
};
