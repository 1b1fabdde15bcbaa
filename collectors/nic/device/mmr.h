/* A register, and how its successive contents add up to a total. */
#pragma once

#include <errno.h>

#include "pmc/object.h"

enum { PMC_MMR_NAME_SIZE = 288 };

enum pmc_mmr_class { PMC_CLASS_NIC, PMC_TILE_STATIC, PMC_TILE_FILTERING, PMC_TILE_SETUP };
enum pmc_mmr_kind { PMC_MMR_COUNTER, PMC_MMR_GAUGE, PMC_MMR_CONTROL };

/* Their names by value, then NULL. */
extern const char *const pmc_mmr_classes[];
extern const char *const pmc_mmr_kinds[];

struct pmc_mmr {
    const char *name;
    struct pmc_labels *labels; /* a statistic's stat, port and queue; a tile's mmr, row and col */
    uint64_t address;          /* for a discovered source, wherever that source finds it */
    uint64_t ceiling;          /* a counter that reads this is saturated; 0 for its width's most */
    uint32_t slot;             /* its state, which other names for the same register share */
    uint32_t line;             /* in its map */
    enum pmc_mmr_class class;
    enum pmc_mmr_kind kind;
    uint8_t width;
    bool clear_on_read;
    bool sticks;     /* at its ceiling, and so never wraps */
    bool may_be_32;  /* bits wide, whatever `width` says: its driver does not tell */
    bool like_a_sum; /* its line may be a spreadsheet's row of totals */
};

/* What is known of one register at one NIC address. */
struct pmc_mmr_state {
    uint64_t raw;
    uint64_t total; /* the first content and all growth since */
    /* If the device has ever refused it: the second, on pmc_now's clock, of the next try. */
    uint32_t retry_at;
    int16_t failure;    /* the errno of the last read, or 0 */
    uint8_t falls;      /* how often it fell without wrapping, modulo 256 */
    bool negative : 1;  /* `raw` is in two's complement */
    bool rewritten : 1; /* the next content does not follow from this one */
    bool all_ones : 1;  /* the last read was, and `raw` is from the one before */
};

/* The content as "0x...", valid to the end of the enclosing block. */
#define PMC_HEX(raw) pmc_hex((char[19]){0}, raw)
const char *pmc_hex(char out[19], uint64_t raw);

/* The level that a caller needs to reach a register. */
enum pmc_mmr_level pmc_mmr_level(const struct pmc_mmr *mmr, uint32_t nic_addr);

static inline uint64_t pmc_mmr_mask(const struct pmc_mmr *mmr)
{
    return UINT64_MAX >> (64 - mmr->width);
}

/* Whether a counter fell between two reads. It wrapped instead if that is the shorter way round. */
bool pmc_mmr_fell(const struct pmc_mmr *mmr, uint64_t before, uint64_t now);
/* How much a counter grew between two reads. If it was cleared, that is its new content. */
uint64_t pmc_mmr_growth(const struct pmc_mmr *mmr, uint64_t before, uint64_t now);

/* Whether the last read gave a content that a total can follow. */
static inline bool pmc_mmr_has_count(const struct pmc_mmr_state *state)
{
    return !state->failure && !state->negative && !state->all_ones;
}

/* The rest of pmc_mmr_take. */
void pmc_mmr_update(struct pmc_mmr_state *state, const struct pmc_mmr *mmr, uint64_t raw);

/* Every read of a register ends here, so that no count is lost to another reader. */
static inline void pmc_mmr_take(struct pmc_mmr_state *states, const struct pmc_mmr *mmr,
                                uint64_t raw)
{
    struct pmc_mmr_state *state = &states[mmr->slot];
    /* Most of a NIC's statistics count errors, and stand still. */
    if (raw == state->raw && pmc_mmr_has_count(state) && !state->rewritten && !mmr->clear_on_read)
        return;
    pmc_mmr_update(state, mmr, raw);
}

/* What the last read gave. */
static inline uint64_t pmc_mmr_raw(const struct pmc_mmr_state *state, const struct pmc_mmr *mmr)
{
    return state->all_ones ? pmc_mmr_mask(mmr) : state->raw;
}

/* Whether its device has it in name only: it has never given a value, and says that it cannot. */
static inline bool pmc_mmr_refused(const struct pmc_mmr_state *state)
{
    return state->retry_at && (state->failure == EOPNOTSUPP || state->failure == ENOSYS);
}

/* Whether a state was not read, or is saturated. pmc_mmr_fault says which. */
static inline bool pmc_mmr_faulty(const struct pmc_mmr_state *state, const struct pmc_mmr *mmr)
{
    return state->failure || state->all_ones ||
           (state->raw == mmr->ceiling && mmr->kind == PMC_MMR_COUNTER && !state->negative);
}

void pmc_mmr_fault(const struct pmc_mmr_state *state, const struct pmc_mmr *mmr,
                   struct pmc_error *error);

/* A new {"mmr", "raw"}. */
json_t *pmc_mmr_content(const char *name, uint64_t raw);
/* A new row of a catalogue. */
json_t *pmc_mmr_describe(const struct pmc_mmr *mmr, bool has_address);
