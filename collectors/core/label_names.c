#include "pmc/label_names.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_NAME = 64 };

/* Each between spaces. Ours are those of every family, since queries join families by label. */
static const char prometheus_names[] = " alertname alertstate instance job le quantile ";
static const char our_names[] =
    " aggregate cgroup clock col collector container_id context counter cpu cpus device driver"
    " event firmware group idle interrupts item iterations job_id kind level link_layer metric"
    " mmr mode model name nic_addr pattern physical_state pid pmu pod_uid port preset queue"
    " reason revision row set slice slurm_job_id socket source stat state systemd_unit type unit"
    " variant version workload ";

bool pmc_label_name_check(const char *name, struct pmc_error *error)
{
    size_t length = strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_");
    char word[LONGEST_NAME + sizeof "  "];
    bool ours;

    if (length == 0 || length > LONGEST_NAME || name[length] || isdigit((unsigned char)name[0]))
        return pmc_fail(error, PMC_INVALID,
                        "use 1 to 64 of A-Z, a-z, 0-9 and _, and start with no digit",
                        "\"%.80s\" is not a valid label name", name);
    snprintf(word, sizeof word, " %s ", name);
    ours = strstr(our_names, word);
    if (!ours && !strstr(prometheus_names, word) && strncmp(name, "__", 2) != 0)
        return true;
    pmc_error_set(error, PMC_INVALID, NULL, "%s uses the label %s itself",
                  ours ? "pmc_exporter" : "Prometheus", name);
    pmc_error_hint(error, "choose another name, such as my_%s", name + strspn(name, "_"));
    return false;
}
