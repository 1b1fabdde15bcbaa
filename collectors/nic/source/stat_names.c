#include "stat_names.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "pmc/text.h"

static const char *const gauges[] = {"*ifindex", "*in_use*", "active_*", "?x Queue#"};

/* How drivers put a queue's number into a name, and the one spelling that we give them all. */
static const struct {
    const char *before, *after, *stem;
} queue_forms[] = {
    {"rx_queue_", "_", "rx_queue_"}, {"tx_queue_", "_", "tx_queue_"}, /* veth, virtio, igb, ice */
    {"rx", "_", "rx_queue_"},        {"tx", "_", "tx_queue_"},        /* mlx4, mlx5, virtio */
    {"rx-", ".", "rx_queue_"},       {"tx-", ".", "tx_queue_"},       /* i40e, iavf, sfc */
    {"rx_q", "_", "rx_queue_"},      {"tx_q", "_", "tx_queue_"},
    {"rxq", ": ", "rx_queue_"},      {"txq", ": ", "tx_queue_"}, /* be2net */
    {"queue_", "_", "queue_"},       {"[", "]: ", "queue_"},     /* ena; bnxt, bnx2x */
    {"ch", "_", "channel_"},                                     /* mlx5 */
};

enum pmc_mmr_kind pmc_stat_kind(const char *name)
{
    for (size_t i = 0; i < PMC_COUNT(gauges); i++)
        if (fnmatch(gauges[i], name, 0) == 0)
            return PMC_MMR_GAUGE;
    return PMC_MMR_COUNTER;
}

struct stat_name {
    char text[PMC_STAT_NAME_LENGTH + 1];
    char stat[2 * PMC_STAT_NAME_LENGTH];
    char queue[PMC_DECIMAL_SIZE];
};

/* The name at a position, less the spaces that some drivers pad it with. */
static void unpad(const struct pmc_registers *catalogue, size_t position, struct stat_name *name)
{
    const char *start = catalogue->listing + position * PMC_STAT_NAME_LENGTH;
    const char *end = start + strnlen(start, PMC_STAT_NAME_LENGTH);
    while (start < end && isspace((unsigned char)*start))
        start++;
    while (start < end && isspace((unsigned char)end[-1]))
        end--;
    if (start == end)
        snprintf(name->text, sizeof name->text, "unnamed");
    else
        snprintf(name->text, sizeof name->text, "%.*s", (int)(end - start), start);
}

static bool split_queue(struct stat_name *name)
{
    for (size_t i = 0; i < PMC_COUNT(queue_forms); i++) {
        size_t before = strlen(queue_forms[i].before), after = strlen(queue_forms[i].after);
        if (strncmp(name->text, queue_forms[i].before, before) != 0)
            continue;
        const char *number = name->text + before;
        int digits = strspn(number, "0123456789");
        if (digits == 0 || digits > 5 || strncmp(number + digits, queue_forms[i].after, after) != 0)
            continue;
        snprintf(name->queue, sizeof name->queue, "%.*s", digits, number);
        snprintf(name->stat, sizeof name->stat, "%s%s", queue_forms[i].stem,
                 number + digits + after);
        return true;
    }
    return false;
}

static int add(struct pmc_registers *catalogue, size_t position, const struct pmc_name *totals,
               struct pmc_name **seen)
{
    struct stat_name name;
    unpad(catalogue, position, &name);
    struct pmc_name *earlier = pmc_names_add(seen, name.text, 0);
    if (!earlier)
        return ENOMEM;

    char numbered[sizeof name.text + PMC_DECIMAL_SIZE];
    struct pmc_mmr mmr = {
        .name = name.text, .address = position, .kind = pmc_stat_kind(name.text), .width = 64};
    struct pmc_mmr_place place = {.stat = name.text};
    if (split_queue(&name)) {
        place = (struct pmc_mmr_place){.stat = name.stat, .queue = name.queue};
    } else if (pmc_names_find(totals, name.text)->number > 1) {
        /* vmxnet3 repeats its names for each queue. */
        place.queue = pmc_decimal(name.queue, earlier->number++);
        snprintf(numbered, sizeof numbered, "%s@%s", name.text, place.queue);
        mmr.name = numbered;
    }
    return pmc_registers_add(catalogue, mmr, place);
}

int pmc_stat_names_describe(struct pmc_registers *catalogue)
{
    size_t count = catalogue->listing_length / PMC_STAT_NAME_LENGTH;
    struct pmc_name *totals = NULL, *seen = NULL;
    int number = 0;
    for (size_t i = 0; i < count && !number; i++) {
        struct stat_name name;
        unpad(catalogue, i, &name);
        struct pmc_name *total = pmc_names_add(&totals, name.text, 0);
        if (total)
            total->number++;
        else
            number = ENOMEM;
    }
    for (size_t i = 0; i < count && !number; i++)
        number = add(catalogue, i, totals, &seen);
    pmc_names_clear(&totals);
    pmc_names_clear(&seen);
    return number;
}
