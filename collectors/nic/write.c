/* The one path that writes to registers, and its guards. */
#include <stdlib.h>

#include "nics.h"
#include "pmc/log.h"
#include "pmc/text.h"

/* Each register costs an audit line. This is twice what the tiles of an Aries have. */
enum { WRITE_LIMIT = 4096 };

#define RAW_FORM "give a string of hexadecimal or decimal digits, as in {\"raw\": \"0x1f\"}"

static bool parse_raw(const json_t *value, uint64_t *raw, struct pmc_error *error)
{
    if (json_is_string(value)) {
        if (pmc_parse_u64(json_string_value(value), raw))
            return true;
        return pmc_fail(error, PMC_INVALID, RAW_FORM, "\"%.40s\" is not a number of up to 64 bits",
                        json_string_value(value));
    }
    /* Beyond 2^53 the sender's JSON library may already have rounded it. */
    *raw = json_integer_value(value);
    if (json_is_integer(value) && *raw < UINT64_C(1) << 53)
        return true;
    return pmc_fail(error, PMC_INVALID, RAW_FORM,
                    "a value must be a string, or a whole number from 0 to below 2^53");
}

static bool parse_value(const struct pmc_device *device, const struct pmc_mmr *mmr, json_t *value,
                        uint64_t *raw, struct pmc_error *error)
{
    const json_t *plain = json_is_object(value) ? json_object_get(value, "raw") : value;
    bool parsed;
    if (plain && json_object_size(value) <= 1)
        parsed = parse_raw(plain, raw, error);
    else if (!plain && device->source->encode)
        parsed = device->source->encode(device, mmr, value, raw, error);
    else
        parsed = pmc_fail(error, PMC_INVALID, RAW_FORM, "`raw` must be the one field here");

    if (parsed && *raw > pmc_mmr_mask(mmr))
        return pmc_fail(error, PMC_INVALID, "give a value that fits", "%s does not fit in %d bits",
                        PMC_HEX(*raw), mmr->width);
    return parsed;
}

/* `addresses` maps those that are already being written to their registers. */
static bool check_address_once(const struct pmc_mmr *mmrs, size_t index,
                               struct pmc_name **addresses, struct pmc_error *error)
{
    const struct pmc_name *first = pmc_names_add(addresses, PMC_HEX(mmrs[index].address), index);
    if (!first)
        return pmc_fail_memory(error);
    if (first->number == index)
        return true;
    return pmc_fail(error, PMC_INVALID, "keep one of the two",
                    "%s is another name for the same register", mmrs[first->number].name);
}

static bool check_all(const struct pmc_device *device, json_t *values, uint32_t *indexes,
                      uint64_t *raws, struct pmc_error *error)
{
    const struct pmc_mmr *mmrs = device->catalogue->mmrs;
    struct pmc_name *addresses = NULL;
    const char *name;
    json_t *value;
    size_t count = 0;
    bool checked = true;
    json_object_foreach(values, name, value) {
        const struct pmc_mmr *mmr = pmc_registers_find(device->catalogue, name);
        if (mmr)
            checked = check_address_once(mmrs, mmr - mmrs, &addresses, error) &&
                      parse_value(device, mmr, value, &raws[count], error);
        else
            checked = pmc_registers_lacks(device->catalogue, name, PMC_INVALID, error);
        if (!checked) {
            pmc_error_within(error, "%.127s", name);
            break;
        }
        indexes[count++] = mmr - mmrs;
    }
    pmc_names_clear(&addresses);
    return checked;
}

static void audit(const struct pmc_write *write, const struct pmc_transfer *transfer,
                  const char *outcome)
{
    const struct pmc_device *device = write->device;
    for (size_t i = 0; i < transfer->count; i++)
        pmc_audit("action", "write_mmr", "caller", write->caller, "source", device->source->name,
                  "device", device->name, "nic_addr",
                  device->source->addressed ? PMC_DECIMAL(write->nic_addr) : NULL, "context",
                  write->context, "mmr", device->catalogue->mmrs[transfer->indexes[i]].name, "raw",
                  PMC_HEX(transfer->values[i]), "outcome", outcome);
}

static json_t *write_and_read_back(const struct pmc_write *write,
                                   const struct pmc_transfer *transfer, struct pmc_error *error)
{
    /* A read comes first, so that a counter keeps what it counted up to the write. */
    struct pmc_transfer before = *transfer;
    before.values = NULL;
    bool begun = pmc_late_calls_began(&write->set->late, write->set->attempt, pmc_task_write);
    if (!begun && !pmc_device_set_transfer(write->set, &before, PMC_NO_DEADLINE, error))
        return NULL;

    const struct pmc_nic_state *nic =
        pmc_device_set_transfer(write->set, transfer, PMC_NO_DEADLINE, error);
    /* Even if it will be tried again: a caller that hangs up must not write unrecorded. */
    audit(write, transfer, nic ? "written" : "unconfirmed");
    if (!nic) {
        pmc_error_hint(error, "the write may have happened, or may yet: read the registers");
        return NULL;
    }
    json_t *contents = json_array();
    for (size_t i = 0; i < transfer->count; i++) {
        const struct pmc_mmr *mmr = &write->device->catalogue->mmrs[transfer->indexes[i]];
        json_array_append_new(
            contents, pmc_mmr_content(mmr->name, pmc_mmr_raw(&nic->states[mmr->slot], mmr)));
    }
    return contents;
}

json_t *pmc_write_values(const struct pmc_write *write, json_t *values, struct pmc_error *error)
{
    struct pmc_device *device = write->device;
    if (!device->settings.writable) {
        pmc_error_set(error, PMC_FORBIDDEN,
                      device->source->write ? "give it `writable: true` in the configuration"
                                            : "only configured gpcd and mmio devices can be",
                      "%s/%s is not writable", device->source->name, device->name);
        return NULL;
    }
    size_t count = json_object_size(values);
    if (count > WRITE_LIMIT) {
        pmc_error_set(error, PMC_INVALID, "split it into several writes",
                      "a write takes %d registers at most", WRITE_LIMIT);
        return NULL;
    }
    uint32_t *indexes = calloc(count + 1, sizeof *indexes);
    uint64_t *raws = calloc(count + 1, sizeof *raws);
    const struct pmc_transfer transfer = {device, write->nic_addr, count, indexes, raws};
    json_t *contents = NULL;
    if (!indexes || !raws)
        pmc_fail_memory(error);
    else if (check_all(device, values, indexes, raws, error))
        contents = write_and_read_back(write, &transfer, error);
    free(indexes);
    free(raws);
    return contents;
}
