/* Contexts as a kind of object. */
#include "context.h"
#include "pmc/text.h"

/* How long samples may fail before the device is looked for again. */
#define RESAMPLING_DELAY (2 * PMC_SECOND)

static const struct pmc_field fields[] = {
    {PMC_FIELD(struct pmc_context_spec, device, TEXT), .required = true,
     .help = "SOURCE/DEVICE, such as netdev/eth0."},
    {PMC_FIELD(struct pmc_context_spec, mmrs, TEXTS), .required = true, .min = 1,
     .max = PMC_MMR_LIMIT, .help = "Registers, by name or glob."},
    {PMC_FIELD(struct pmc_context_spec, gauges, TEXTS), .max = PMC_MMR_LIMIT,
     .help = "Registers that hold a level, whatever the catalogue says."},
    {PMC_FIELD(struct pmc_context_spec, counters, TEXTS), .max = PMC_MMR_LIMIT,
     .help = "Registers that count, whatever the catalogue and `gauges` say."},
    {PMC_FIELD(struct pmc_context_spec, nic_addr, INTEGER), .max = UINT32_MAX, .fallback = "0",
     .help = "On gpcd, the NIC to read; 0 is this node's."},
    PMC_SAMPLING_FIELDS(struct pmc_context_spec),
    {PMC_FIELD(struct pmc_context_spec, window, DURATION), .min = PMC_SHORTEST_PERIOD,
     .help = "The time that a peak covers; 1m by default."},
    PMC_COMMON_FIELDS,
    {0},
};

static bool parse_device(struct pmc_context *context, const char *text, struct pmc_error *error)
{
    const char *slash = strchr(text, '/');
    if (!slash || !slash[1])
        return pmc_fail(error, PMC_INVALID,
                        "write it as GET /api/v1/devices does, such as netdev/eth0",
                        "%.80s is not of the form SOURCE/DEVICE", text);
    char source[PMC_TEXT_LIMIT + 1];
    snprintf(source, sizeof source, "%.*s", (int)(slash - text), text);
    context->device = slash + 1;
    context->source = pmc_source_find(source, false, error);
    return context->source != NULL;
}

static void schedule_resampling(struct pmc_context *context)
{
    const struct pmc_context_spec *spec = context->object->spec;
    if (spec->period)
        pmc_repair_schedule(&context->resampling, PMC_MAX(RESAMPLING_DELAY, 2 * spec->period));
}

static void resample(void *data)
{
    struct pmc_context *context = data;
    struct pmc_error error;
    if (!pmc_sampling_has_worked(context))
        pmc_context_try_refresh(context, &error);
    schedule_resampling(context);
}

static bool plan(struct pmc_object *object, struct pmc_error *error)
{
    const struct pmc_context_spec *spec = object->spec;
    struct pmc_nics *nics = object->module;
    struct pmc_context *context = calloc(1, sizeof *context);
    if (!context)
        return pmc_fail_memory(error);
    object->self = context;
    context->resampling = (struct pmc_repair){
        .loop = nics->host->loop, .attempt = &nics->attempt, .run = resample, .data = context};
    context->object = object;
    context->nic_addr = spec->nic_addr;
    if (!parse_device(context, spec->device, error))
        return pmc_fail_within(error, "device");
    if (!pmc_nic_addr_check(context->source, context->nic_addr, error))
        return false;

    struct pmc_device_set *set;
    const struct pmc_device *device =
        pmc_context_find_device(context, &set, PMC_NO_DEADLINE, error);
    if (!device)
        return pmc_fail_within(error, "device");
    if (!pmc_context_choose(context, device->catalogue, error))
        return false;
    const char *nic_addr = context->source->addressed ? PMC_DECIMAL(context->nic_addr) : NULL;
    context->labels =
        pmc_labels_new("context", object->name, "source", context->source->name, "device",
                       context->device, "nic_addr", nic_addr, "job_id", object->job);
    if (!context->labels)
        return pmc_fail_memory(error);
    return pmc_sampling_plan(context, error);
}

static bool open_device(struct pmc_context *context, struct pmc_error *error)
{
    struct pmc_nics *nics = context->object->module;
    if (context->object->from_config || context->source->discover)
        return true;
    struct pmc_device_set *set = pmc_nics_device_set(nics, context->source, context->device, error);
    return set && pmc_nics_prepare(nics, set, PMC_NO_DEADLINE, error);
}

static bool request_will_start(const struct pmc_object *object)
{
    const struct pmc_nics *nics = object->module;
    const struct pmc_context_spec *spec = object->spec;
    if (!nics->attempt.since)
        return false;
    if (nics->arming == PMC_ARMS_BY_SPEC)
        return spec->common.start;
    return nics->arming == PMC_ARMS_RUNNING;
}

static bool open_context(struct pmc_object *object, PMC_UNUSED const struct pmc_object *replaced,
                         struct pmc_error *error)
{
    struct pmc_context *context = object->self;
    if (!pmc_sampling_open(context, error))
        return false;
    if (!open_device(context, error))
        return pmc_fail_within(error, "device");
    /* Otherwise nothing is read, since a read can have effects and this may be a dry run. */
    if (request_will_start(object))
        return pmc_context_read_ahead(object, true, error);
    return true;
}

/* Counts and samples from the read that was made ahead. */
static void start_from_last_read(struct pmc_context *context)
{
    for (size_t i = 0; i < context->count; i++) {
        struct pmc_context_entry *entry = &context->entries[i];
        if (entry->has_last && !entry->missing)
            entry->counting = true;
    }
    if (!context->sampled)
        return;
    struct pmc_device_set *set;
    struct pmc_error error;
    struct pmc_device *device =
        pmc_context_find_device(context, &set, pmc_now() + 100 * PMC_MILLISECOND, &error);
    if (device && device->use != PMC_DEVICE_BUSY &&
        pmc_device_nic_state(device, context->nic_addr) == context->nic)
        pmc_sampling_follow(context, device);
}

static bool counts_already(const struct pmc_context *context)
{
    for (size_t i = 0; i < context->count; i++)
        if (context->entries[i].counting)
            return true;
    return false;
}

static void start(struct pmc_context *context)
{
    context->running = true;
    pmc_sampling_end(context);
    if (!pmc_context_catch_up(context))
        start_from_last_read(context);
    /* After a restart or an edit, it goes on from an earlier read, and misses nothing. */
    if (context->unreadable && !counts_already(context))
        context->mistimed = true;
    schedule_resampling(context);
}

static void stop(struct pmc_context *context)
{
    context->running = false;
    pmc_repair_cancel(&context->resampling);
    pmc_sampling_end(context);
    pmc_context_catch_up(context);
    pmc_sampling_stop(context);
    if (context->unreadable)
        context->mistimed = true;
    for (size_t i = 0; i < context->count; i++)
        context->entries[i].counting = false;
}

static void run(struct pmc_object *object, bool running)
{
    if (running)
        start(object->self);
    else
        stop(object->self);
}

static void reset(struct pmc_object *object)
{
    struct pmc_context *context = object->self;
    if (context->running)
        pmc_context_catch_up(context);
    context->mistimed = context->running && context->unreadable;
    for (size_t i = 0; i < context->count; i++)
        context->entries[i].at_reset = context->entries[i].total;
}

static void explain(struct pmc_object *object, json_t *report)
{
    const struct pmc_context *context = object->self;
    json_t *mmrs = json_array();
    for (size_t i = 0; i < context->count; i++) {
        const struct pmc_context_entry *entry = &context->entries[i];
        if (!entry->mmr)
            continue;
        struct pmc_mmr mmr = *entry->mmr;
        mmr.kind = entry->kind;
        json_array_append_new(mmrs, pmc_mmr_describe(&mmr, !context->source->discover));
    }
    json_object_set_new(report, "mmrs", mmrs);
}

static void destroy(struct pmc_object *object)
{
    struct pmc_context *context = object->self;
    pmc_repair_cancel(&context->resampling);
    pmc_sampling_end(context);
    pmc_history_free(object->history);
    for (size_t i = 0; i < context->count; i++) {
        pmc_labels_free(context->entries[i].labels);
        pmc_labels_free(context->entries[i].history_labels);
    }
    pmc_nic_state_release(context->nic);
    pmc_registers_release(context->catalogue);
    pmc_labels_free(context->labels);
    pmc_names_clear(&context->positions);
    free(context->entries);
    free(context->indexes);
    free(context);
}

/* Another NIC's registers are other counters, and start from zero. */
static void inherit(struct pmc_object *object, struct pmc_object *patched)
{
    struct pmc_context *context = object->self, *old = patched->self;
    if (!old || context->source != old->source || strcmp(context->device, old->device) != 0 ||
        context->nic_addr != old->nic_addr)
        return;
    if (old->running && object->stays_stopped)
        stop(old);
    else if (old->running)
        pmc_context_catch_up(old);

    for (size_t i = 0; i < context->count; i++) {
        struct pmc_context_entry *entry = &context->entries[i];
        const struct pmc_context_entry *before = pmc_context_find(old, entry->name);
        if (!before || (before->mmr && entry->mmr && before->kind != entry->kind))
            continue;
        entry->total = before->total;
        entry->at_reset = before->at_reset;
        entry->created = before->created;
        entry->is_signed = before->is_signed;
        entry->last = before->last;
        entry->has_last = before->has_last;
        entry->counting = before->counting && entry->mmr == before->mmr;
    }
    pmc_nic_state_release(context->nic);
    context->nic = old->nic ? pmc_nic_state_hold(old->nic) : NULL;
    context->device_id = old->device_id;
    context->mistimed = old->mistimed;
    pmc_sampling_inherit(context, old);
}

/* A stopped context reads nothing, so its reading would go on showing what was there before. */
static void show_written(struct pmc_context *context, struct pmc_device *device, json_t *values)
{
    const struct pmc_nic_state *nic = pmc_device_nic_state(device, context->nic_addr);
    const char *name;
    json_t *value;
    if (!nic)
        return;
    json_object_foreach(values, name, value) {
        struct pmc_context_entry *entry = pmc_context_find(context, name);
        entry->last = nic->states[entry->mmr->slot];
        entry->has_last = true;
    }
}

json_t *pmc_context_write(struct pmc_object *context, json_t *values, const char *caller,
                          struct pmc_error *error)
{
    struct pmc_context *self = context->self;
    if (json_object_size(values) == 0) {
        pmc_error_set(error, PMC_INVALID, "send {\"values\": {\"REGISTER\": \"0x1f\"}}",
                      "values: must map at least one register to a value");
        return NULL;
    }
    struct pmc_write write = {
        .nic_addr = self->nic_addr, .caller = caller, .context = context->name};
    write.device = pmc_context_locate(self, &write.set, PMC_NO_DEADLINE, error);
    if (!write.device)
        return NULL;
    const char *name;
    json_t *value;
    json_object_foreach(values, name, value) {
        const struct pmc_context_entry *entry = pmc_context_find(self, name);
        if (!entry || !entry->mmr) {
            pmc_context_lacks(self, name, error);
            pmc_error_within(error, "values");
            return NULL;
        }
    }

    json_t *contents = pmc_write_values(&write, values, error);
    if (!contents) {
        if (error->kind == PMC_INVALID)
            pmc_error_within(error, "values");
        return NULL;
    }
    if (!self->running)
        show_written(self, write.device, values);
    return json_pack("{s:o}", "mmrs", contents);
}

const struct pmc_kind pmc_context_kind = {
    .name = "context",
    .plural = "contexts",
    .collector = "mmr",
    .fields = fields,
    .spec_size = sizeof(struct pmc_context_spec),
    .plan = plan,
    .open = open_context,
    .run = run,
    .reset = reset,
    .read = pmc_context_read,
    .collect = pmc_context_collect,
    .explain = explain,
    .destroy = destroy,
    .patch = pmc_context_patch,
    .inherit = inherit,
    .save = pmc_context_save,
    .restore = pmc_context_restore,
};
