#include "pmc/object.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct pmc_object *pmc_object_new(const struct pmc_kind *kind, void *module, const char *name,
                                  json_t *given, struct pmc_error *error)
{
    struct pmc_object *object = calloc(1, sizeof *object);

    if (!object || !(object->spec = calloc(1, kind->spec_size))) {
        pmc_fail_memory(error);
        goto fail;
    }
    if (!pmc_name_check(name, error) ||
        !(object->filled = pmc_spec_parse(kind->fields, given, object->spec, error)))
        goto fail;

    object->kind = kind;
    object->module = module;
    snprintf(object->name, sizeof object->name, "%s", name);
    object->job = ((struct pmc_common_spec *)object->spec)->job;
    object->gaps = (struct pmc_gaps){
        .kind = kind->name, .name = object->name, .job = object->job, .quiet = true};
    return object;
fail:
    pmc_object_free(object);
    return NULL;
}

void pmc_object_free(struct pmc_object *object)
{
    if (!object)
        return;
    if (object->self)
        object->kind->destroy(object);
    pmc_gaps_clear_all(&object->gaps);
    json_decref(object->filled);
    free(object->spec);
    free(object);
}

bool pmc_name_check_owner(const char *name, const char *job, struct pmc_error *error)
{
    if (!job || (strncmp(name, job, strlen(job)) == 0 && name[strlen(job)] == '.'))
        return true;
    pmc_error_set(error, PMC_INVALID, NULL, "the names of job %s must start with its id and a dot",
                  job);
    pmc_error_hint(error, "call it %s.%s", job, name);
    return false;
}

static bool allow_or_restore(struct pmc_object *object, const struct pmc_needs *before,
                             struct pmc_error *error)
{
    if (!object->resized || object->resized(object->owner, error))
        return true;
    object->needs = *before;
    return false;
}

bool pmc_object_resize(struct pmc_object *object, size_t series, size_t descriptors,
                       struct pmc_error *error)
{
    struct pmc_needs before = object->needs;

    object->needs.series = series;
    object->needs.descriptors = descriptors;
    return allow_or_restore(object, &before, error);
}

bool pmc_object_set_inherited(struct pmc_object *object, size_t count, struct pmc_error *error)
{
    struct pmc_needs before = object->needs;

    object->needs.inherited = count;
    return count == before.inherited || allow_or_restore(object, &before, error);
}

bool pmc_object_recheck(struct pmc_object *object, struct pmc_error *error)
{
    return !object->moved || object->moved(object->owner, error);
}

void pmc_object_finish(struct pmc_object *object)
{
    object->phase = PMC_PHASE_FINISHED;
    if (object->finished)
        object->finished(object->owner);
}
