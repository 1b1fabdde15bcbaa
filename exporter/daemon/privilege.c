#include "privilege.h"

#include <errno.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "pmc/log.h"

#define BIT(capability) (UINT64_C(1) << (capability))

size_t pmc_raise_descriptor_limit(void)
{
    struct rlimit limit = {0};

    getrlimit(RLIMIT_NOFILE, &limit);
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) == 0)
        return limit.rlim_max;
    return limit.rlim_cur;
}

static uint64_t useful(const struct pmc_host *host, uint64_t held, bool counts, bool has_devices)
{
    /* tracefs is root's alone, and so, often, are keys. */
    uint64_t keep = BIT(CAP_DAC_READ_SEARCH);
    int paranoid;

    if (has_devices)
        keep |= BIT(CAP_DAC_OVERRIDE) | BIT(CAP_SYS_RAWIO) | BIT(CAP_SYS_ADMIN);
    /* Whoever runs it as root expects it to write its state in any folder. */
    if (geteuid() == 0)
        keep |= BIT(CAP_DAC_OVERRIDE);
    if (!counts)
        return keep;
    /* Rings are locked memory, and must be drained ahead of the work that fills them. */
    keep |= BIT(CAP_PERFMON) | BIT(CAP_IPC_LOCK) | BIT(CAP_SYS_NICE);
    /* hidepid, and kernels before 5.9, guard other users' processes. */
    keep |= BIT(CAP_SYS_PTRACE);
    /* At Debian's level, 3, CAP_PERFMON is not enough. */
    if (!(held & BIT(CAP_PERFMON)) || !pmc_host_paranoia(host, &paranoid) || paranoid > 2)
        keep |= BIT(CAP_SYS_ADMIN);
    return keep;
}

void pmc_drop_capabilities(const struct pmc_host *host, bool counts, bool has_devices)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct halves[2] = {0};
    uint64_t keep;

    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    syscall(SYS_capget, &header, halves);
    keep = halves[0].permitted | (uint64_t)halves[1].permitted << 32;
    keep &= useful(host, keep, counts, has_devices);
    for (int i = 0; i < 2; i++)
        halves[i] = (struct __user_cap_data_struct){.effective = keep >> 32 * i,
                                                    .permitted = keep >> 32 * i};
    if (syscall(SYS_capset, &header, halves) != 0)
        pmc_log(PMC_WARN, "cannot drop capabilities", "detail", strerror(errno));
}
