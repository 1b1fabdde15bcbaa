#include "mmr.h"

#include <inttypes.h>
#include <stdio.h>

const char *const pmc_mmr_classes[] = {"nic", "tile_static", "tile_filtering", "tile_setup", NULL};
const char *const pmc_mmr_kinds[] = {"counter", "gauge", "control", NULL};

const char *pmc_hex(char out[19], uint64_t raw)
{
    snprintf(out, 19, "0x%" PRIx64, raw);
    return out;
}

enum pmc_mmr_level pmc_mmr_level(const struct pmc_mmr *mmr, uint32_t nic_addr)
{
    if (nic_addr != 0)
        return PMC_MMR_ALL;
    return mmr->class == PMC_CLASS_NIC ? PMC_MMR_NIC : PMC_MMR_LOCAL;
}

void pmc_mmr_fault(const struct pmc_mmr_state *state, const struct pmc_mmr *mmr,
                   struct pmc_error *error)
{
    const char *hint = "check the device, or leave it out with nics.stats.exclude";
    errno = state->failure;
    if (!state->failure && state->all_ones)
        pmc_error_set(error, PMC_SATURATED,
                      "check that the device is not in reset, or clear the counter",
                      "%s reads as all ones, which is not counted", mmr->name);
    else if (!state->failure)
        pmc_error_set(error, PMC_SATURATED, "clear the hardware's counter, or read it more often",
                      "%s stands at its maximum, %" PRIu64 ", so counts are being missed",
                      mmr->name, state->raw);
    else if (state->failure == EOPNOTSUPP)
        pmc_error_set(error, PMC_UNSUPPORTED, "leave it out with nics.stats.exclude",
                      "the device refuses to give %s", mmr->name);
    else if (state->failure == EBADMSG || state->failure == ENOSYS)
        pmc_error_set(error, PMC_READ_ERROR, hint, "%s does not hold a number", mmr->name);
    else
        pmc_error_set(error, errno == EACCES || errno == EPERM ? PMC_PERMISSION : PMC_READ_ERROR,
                      hint, "cannot read %s: %m", mmr->name);
}
