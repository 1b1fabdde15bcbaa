#include "drain.h"

#include <stdlib.h>
#include <string.h>

enum { BATCH = 128 };

struct table_entry {
    struct pmc_bpf_key key;
    struct pmc_bpf_block block;
};

struct table_entries {
    struct table_entry *all;
    size_t count, room;
};

static void pass_on(const struct pmc_attribution_sink *sink, const struct pmc_bpf_key *key,
                    const __u64 *cells)
{
    struct pmc_attributed_row row = {key->cgroup, key->neighbour, (int)key->cpu, cells};

    sink->take(sink->data, &row);
}

static bool keep(struct table_entries *kept, const struct pmc_bpf_key *key,
                 const struct pmc_bpf_block *block)
{
    if (kept->count == kept->room) {
        size_t room = 2 * kept->room + BATCH;
        struct table_entry *all = reallocarray(kept->all, room, sizeof *all);

        if (!all)
            return false;
        kept->all = all;
        kept->room = room;
    }
    kept->all[kept->count++] = (struct table_entry){*key, *block};
    return true;
}

static int compare_rows(const void *first, const void *second)
{
    return memcmp(first, second, offsetof(struct pmc_bpf_key, block));
}

static void join_blocks(const struct table_entries *kept, size_t width,
                        const struct pmc_attribution_sink *sink)
{
    const struct table_entry *entry = kept->all, *end = kept->all + kept->count;
    __u64 cells[PMC_BPF_COLUMNS];

    qsort(kept->all, kept->count, sizeof *kept->all, compare_rows);
    while (entry < end) {
        const struct table_entry *first = entry;

        memset(cells, 0, width * sizeof *cells);
        for (; entry < end && compare_rows(entry, first) == 0; entry++)
            memcpy(&cells[(size_t)entry->key.block * PMC_BPF_BLOCK], &entry->block,
                   sizeof entry->block);
        pass_on(sink, &first->key, cells);
    }
}

bool pmc_drain_table(struct pmc_bpf *bpf, unsigned table, size_t width,
                     const struct pmc_attribution_sink *sink)
{
    struct pmc_bpf_key keys[BATCH];
    struct pmc_bpf_block blocks[BATCH];
    struct table_entries kept = {0};
    uint32_t position = 0;
    bool more = true, whole = true;

    while (more) {
        uint32_t count = BATCH;

        more = pmc_bpf_take_entries(bpf, table, &position, keys, blocks, &count);
        for (size_t i = 0; i < count; i++) {
            if (width > PMC_BPF_BLOCK && !keys[i].neighbour)
                whole &= keep(&kept, &keys[i], &blocks[i]);
            else if (keys[i].block == 0) /* any other is left from a set that has stopped */
                pass_on(sink, &keys[i], blocks[i].cells);
        }
    }
    if (kept.count)
        join_blocks(&kept, width, sink);
    free(kept.all);
    return whole;
}
