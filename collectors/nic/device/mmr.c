#include "mmr.h"

#include <inttypes.h>
#include <stdio.h>

#include "pmc/text.h"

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

static uint64_t wrap_mask(const struct pmc_mmr *mmr, uint64_t before)
{
    return mmr->may_be_32 && before <= UINT32_MAX ? UINT32_MAX : pmc_mmr_mask(mmr);
}

bool pmc_mmr_fell(const struct pmc_mmr *mmr, uint64_t before, uint64_t now)
{
    if (now >= before || mmr->clear_on_read)
        return false;
    uint64_t mask = wrap_mask(mmr, before);
    return mmr->sticks || ((now - before) & mask) > mask / 2;
}

uint64_t pmc_mmr_growth(const struct pmc_mmr *mmr, uint64_t before, uint64_t now)
{
    if (mmr->clear_on_read)
        return now;
    if (now >= before)
        return now - before;
    if (!pmc_mmr_fell(mmr, before, now))
        return (now - before) & wrap_mask(mmr, before);
    /*
     * A driver's sum steps back when a queue or a member leaves it. Taking that for a clearing
     * would count its whole past again. Counters that stick are cleared often, so any fall there is
     * one.
     */
    bool stepped_back = mmr->width == 64 && !mmr->sticks && now > before / 2;
    return stepped_back ? 0 : now;
}

void pmc_mmr_update(struct pmc_mmr_state *state, const struct pmc_mmr *mmr, uint64_t raw)
{
    bool first_read = state->failure == ENODATA;
    state->failure = 0;
    state->negative = false;
    /* A device that is in reset or unplugged reads as all ones, which is no count. */
    state->all_ones = raw == UINT64_MAX && mmr->kind == PMC_MMR_COUNTER;
    if (state->all_ones) {
        if (first_read)
            state->rewritten = true;
        return;
    }

    raw &= pmc_mmr_mask(mmr);
    if (!state->rewritten) {
        state->total += pmc_mmr_growth(mmr, state->raw, raw);
        if (pmc_mmr_fell(mmr, state->raw, raw))
            state->falls++;
    }
    state->raw = raw;
    state->rewritten = false;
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

json_t *pmc_mmr_content(const char *name, uint64_t raw)
{
    return json_pack("{s:o, s:s}", "mmr", pmc_json_text(name), "raw", PMC_HEX(raw));
}

json_t *pmc_mmr_describe(const struct pmc_mmr *mmr, bool has_address)
{
    return json_pack("{s:o, s:s, s:s, s:i, s:s*, s:o*}", "mmr", pmc_json_text(mmr->name), "class",
                     pmc_mmr_classes[mmr->class], "kind", pmc_mmr_kinds[mmr->kind], "width",
                     mmr->width, "address", has_address ? PMC_HEX(mmr->address) : NULL,
                     "clear_on_read", mmr->clear_on_read ? json_true() : NULL);
}
