#include "privilege.h"

#include <errno.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "pmc/log.h"

size_t pmc_raise_descriptor_limit(void)
{
    struct rlimit limit = {0};

    getrlimit(RLIMIT_NOFILE, &limit);
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) == 0)
        return limit.rlim_max;
    return limit.rlim_cur;
}

/* At Debian's perf_event_paranoid, 3, CAP_PERFMON is not enough. */
static bool perfmon_suffices(const struct pmc_host *host, cap_t held)
{
    cap_flag_value_t permitted = CAP_CLEAR;
    int paranoid;

    cap_get_flag(held, CAP_PERFMON, CAP_PERMITTED, &permitted);
    return permitted == CAP_SET && pmc_host_paranoia(host, &paranoid) && paranoid <= 2;
}

void pmc_drop_capabilities(const struct pmc_host *host, bool counts, bool has_devices)
{
    cap_t held = cap_get_proc();
    const bool useful[64] = {
        /* tracefs is root's alone, and so, often, are keys. */
        [CAP_DAC_READ_SEARCH] = true,
        /* Whoever runs it as root expects it to write its state in any folder. */
        [CAP_DAC_OVERRIDE] = has_devices || geteuid() == 0,
        [CAP_SYS_RAWIO] = has_devices,
        [CAP_SYS_ADMIN] = has_devices || (counts && !perfmon_suffices(host, held)),
        [CAP_PERFMON] = counts,
        [CAP_BPF] = counts,
        /* Rings are locked memory, and must be drained ahead of the work that fills them. */
        [CAP_IPC_LOCK] = counts,
        [CAP_SYS_NICE] = counts,
        /* hidepid, and kernels before 5.9, guard other users' processes. */
        [CAP_SYS_PTRACE] = counts,
    };

    /* Before Linux 5.11, BPF's maps are locked memory, and raising its limit takes a capability. */
    if (counts)
        setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY});
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    cap_clear_flag(held, CAP_INHERITABLE);
    for (cap_value_t capability = 0; capability < (cap_value_t)PMC_COUNT(useful); capability++) {
        cap_flag_value_t kept = CAP_CLEAR;

        if (useful[capability])
            cap_get_flag(held, capability, CAP_PERMITTED, &kept);
        cap_set_flag(held, CAP_PERMITTED, 1, &capability, kept);
        cap_set_flag(held, CAP_EFFECTIVE, 1, &capability, kept);
    }
    if (cap_set_proc(held) != 0)
        pmc_log(PMC_WARN, "cannot drop capabilities", "detail", strerror(errno));
    cap_free(held);
}
