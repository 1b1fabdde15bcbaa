#include "encode.h"

#include <stdlib.h>

#include "libpfm.h"
#include "name.h"
#include "pmc/text.h"
#include "pmus.h"

/* Hexadecimal text, since JSON numbers lose bits. */
static json_t *config_json(uint64_t config)
{
    return json_sprintf("0x%llx", (unsigned long long)config);
}

static json_t *attr_json(const char *pmu, const struct perf_event_attr *attr)
{
    const struct {
        const char *name;
        bool excluded;
    } levels[] = {{"user", attr->exclude_user},
                  {"kernel", attr->exclude_kernel},
                  {"hypervisor", attr->exclude_hv},
                  {"guest", attr->exclude_guest},
                  {"host", attr->exclude_host}};
    json_t *exclude = json_array();

    for (size_t i = 0; i < PMC_COUNT(levels); i++)
        if (levels[i].excluded)
            json_array_append_new(exclude, json_string(levels[i].name));
    return json_pack("{so so* so so* so* so}", "pmu", pmc_json_text(pmu), "type",
                     attr->type == PMC_TYPE_UNKNOWN ? NULL : json_integer(attr->type), "config",
                     config_json(attr->config), "config1",
                     attr->config1 ? config_json(attr->config1) : NULL, "config2",
                     attr->config2 ? config_json(attr->config2) : NULL, "exclude", exclude);
}

json_t *pmc_encoding_json(const struct pmc_encoding *encoding)
{
    return attr_json(encoding->pmu->name, &encoding->attr);
}

json_t *pmc_builder_json(const struct pmc_builder *builder)
{
    json_t *encodings = json_array();

    for (size_t i = 0; builder->event && i < builder->event->count; i++)
        json_array_append_new(encodings, pmc_encoding_json(&builder->event->encodings[i]));
    if (builder->foreign_pmu)
        json_array_append_new(encodings, attr_json(builder->foreign_pmu, &builder->foreign));
    return encodings;
}

void pmc_event_describe(json_t *object, const struct pmc_event *event)
{
    if (event && event->scale != 1)
        json_object_set_new(object, "scale", json_real(event->scale));
    if (event && event->snapshot)
        json_object_set_new(object, "snapshot", json_true());
    if (event && event->unit[0])
        json_object_set_new(object, "unit", pmc_json_text(event->unit));
}

json_t *pmc_catalogue_encode(struct pmc_catalogue *catalogue, const char *name,
                             struct pmc_error *error)
{
    struct pmc_builder builder;

    if (pmc_event_tool(name))
        return json_pack("{ss s[] sb ss}", "event", name, "encodings", "armable", true, "unit",
                         "ns");
    if (!pmc_pmus_refresh(catalogue, error))
        return NULL;

    bool armable = pmc_name_parse(&builder, catalogue, name, PMC_LEVEL_ALL, error);
    if (!armable && error->kind == PMC_NO_PMU && !builder.foreign_pmu) {
        /* A vendor's event has no encoding without its PMU's formats, but libpfm4 may have one. */
        pmc_libpfm_parse(&builder, &(struct pmc_error){0});
        free(builder.event);
        builder.event = NULL;
    }
    if (!armable && !builder.foreign_pmu)
        return NULL;

    json_t *body = json_pack("{ss so sb}", "event", name, "encodings", pmc_builder_json(&builder),
                             "armable", armable);
    pmc_event_describe(body, builder.event);
    if (!armable)
        json_object_update_new(body, pmc_error_json(error));
    free(builder.event);
    if (!body)
        pmc_fail_memory(error);
    return body;
}
