#include "cpu_model.h"

#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pmc/file.h"

enum { MIDR_VARIANT = 0xf00000, MIDR_REVISION = 0xf };

/* What follows "NAME<tabs>: " in /proc/cpuinfo, to the end of the text; or "". */
static const char *field(const char *cpuinfo, const char *name)
{
    for (const char *at = cpuinfo; (at = strstr(at, name)); at++) {
        const char *colon = at + strlen(name) + strspn(at + strlen(name), "\t");

        if ((at == cpuinfo || at[-1] == '\n') && *colon == ':')
            return colon + 1 + strspn(colon + 1, " ");
    }
    return "";
}

/* Older names end as in "@ 2.50GHz". The kernel's BogoMIPS are twice the rate that it measured. */
static double read_tsc_hertz(const char *cpuinfo)
{
    const char *name = field(cpuinfo, "model name");
    const char *clock = name + strcspn(name, "@\n");

    if (*clock == '@')
        return strtod(clock + 1, NULL) * 1e9;
    return strtod(field(cpuinfo, "bogomips"), NULL) * 1e6 / 2;
}

static void read_x86(struct pmc_cpu_model *model, const char *cpuinfo)
{
    const char *vendor = field(cpuinfo, "vendor_id"), *name = field(cpuinfo, "model name");

    model->arch = "x86";
    model->family = strtoul(field(cpuinfo, "cpu family"), NULL, 10);
    model->number = strtoul(field(cpuinfo, "model"), NULL, 10);
    model->tsc_hertz = read_tsc_hertz(cpuinfo);
    snprintf(model->name, sizeof model->name, "%.*s", (int)strcspn(name, "\n"), name);
    snprintf(model->id, sizeof model->id, "%.*s-%u-%X-%lX", (int)strcspn(vendor, "\n"), vendor,
             model->family, model->number, strtoul(field(cpuinfo, "stepping"), NULL, 10));
    if (strstr(model->id, "GenuineIntel"))
        model->maker = PMC_INTEL;
    else if (strstr(model->id, "AuthenticAMD") || strstr(model->id, "HygonGenuine"))
        model->maker = PMC_AMD;
}

struct pmc_cpu_model pmc_cpu_model_read(const struct pmc_host *host, int cpu)
{
    struct pmc_cpu_model model = {0};
    char cpuinfo[4096]; /* enough for the first CPU */

    if (pmc_read_text(model.id, sizeof model.id,
                      "%s/devices/system/cpu/cpu%d/regs/identification/midr_el1", host->sysfs,
                      cpu)) {
        model.arch = "arm64";
        return model;
    }
    pmc_read_text(cpuinfo, sizeof cpuinfo, "%s/cpuinfo", host->procfs);

    const char *pvr = strstr(field(cpuinfo, "revision"), "(pvr "); /* "2.2 (pvr 004e 1202)" */
    if (pvr && strlen(pvr) >= strlen("(pvr 004e 1202")) {
        model.arch = "powerpc";
        snprintf(model.id, sizeof model.id, "0x%.4s%.4s", pvr + 5, pvr + 10);
    } else if (*field(cpuinfo, "vendor_id")) {
        read_x86(&model, cpuinfo);
    }
    return model;
}

const char *pmc_cpu_model_name(const struct pmc_cpu_model *model)
{
    return *model->name ? model->name : model->id;
}

/* An MIDR stands for its own revision of the part, and for every later one. */
static bool midr_matches(const char *id, const char *pattern)
{
    const uint64_t version = MIDR_VARIANT | MIDR_REVISION;
    uint64_t ours = strtoull(id, NULL, 16), first = strtoull(pattern, NULL, 16);

    return (ours & ~version) == (first & ~version) && ours >= first;
}

bool pmc_cpu_model_matches(const struct pmc_cpu_model *model, const char *pattern)
{
    regmatch_t match;
    regex_t regex;

    if (!model->arch)
        return false;
    if (strcmp(model->arch, "arm64") == 0)
        return midr_matches(model->id, pattern);
    if (regcomp(&regex, pattern, REG_EXTENDED) != 0)
        return false;

    /* Most of x86's patterns leave out the stepping. */
    bool matches = regexec(&regex, model->id, 1, &match, 0) == 0 && match.rm_so == 0 &&
                   (!model->id[match.rm_eo] || model->id + match.rm_eo == strrchr(model->id, '-'));
    regfree(&regex);
    return matches;
}

bool pmc_cpu_model_is_zen2_or_later(const struct pmc_cpu_model *model)
{
    bool zen1 = model->number < 0x30 || model->number >> 4 == 5;

    return model->maker == PMC_AMD && (model->family >= 0x19 || (model->family == 0x17 && !zen1));
}

const char *pmc_cpu_model_cache_level(const struct pmc_cpu_model *model)
{
    if (model->maker != PMC_OTHER_MAKER)
        return model->maker == PMC_INTEL ? "llc" : "l2";
    return model->arch && strcmp(model->arch, "x86") != 0 ? "l1" : NULL;
}
