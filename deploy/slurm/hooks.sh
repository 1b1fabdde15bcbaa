# shellcheck shell=sh
# What the prolog and the epilog do. docs/slurm.md describes the settings and the layouts.

settings=${PMC_SLURM_SETTINGS:-/etc/pmc_exporter/slurm.env}
if [ -e "$settings" ]; then
    set -a # for pmcctl, which reads PMC_SOCKET, PMC_GATEWAY and the like
    eval "$(sed '1s/^\xef\xbb\xbf//; s/\r$//' "$settings")"
    set +a
fi
job=${SLURM_JOB_ID:?is not set: this is for Slurm to run}
uid=${SLURM_JOB_UID:?is not set: this is for Slurm to run}

# Only its complaints are worth a line in the log, and no job should wait long for it.
ctl() {
    pmcctl --timeout "${PMC_TIMEOUT:-5s}" "$@" >/dev/null
}

# perf_event is in version 2 of cgroups, unless it is mounted on version 1.
version1=$(awk '$3 == "cgroup" && $4 ~ /(^|,)perf_event(,|$)/ { print $2; exit }' /proc/mounts)
version2=$(awk '$3 == "cgroup2" { print $2; exit }' /proc/mounts)

# Slurm's version 1 plugin leaves perf_event alone, so the job's cgroup there is ours to make.
version1_cgroup=/slurm/uid_$uid/job_$job

make_version1_cgroup() {
    # The task prolog moves each task in, and it runs as the user.
    (umask 022 && mkdir -p "$version1$version1_cgroup") &&
        chown "$uid" "$version1$version1_cgroup/cgroup.procs" && echo "$version1_cgroup"
}

# slurmd makes the scope when it starts. Built for several daemons a host, it adds its node's name.
# Users and containers can make cgroups of any name, so ours is root's, and the nearest to the top.
find_scope() {
    find "$version2" -maxdepth 6 -type d \( -name user.slice -o ! -uid 0 \) -prune \
        -o -name "${SLURMD_NODENAME:-}_slurmstepd.scope" -prune -printf '%d 0 %p\n' \
        -o -name slurmstepd.scope -prune -printf '%d 1 %p\n' 2>/dev/null |
        sort -n | cut -d' ' -f3- | grep -m1 . && return
    echo "no slurmstepd.scope of root's is under $version2, and perf_event is not mounted on version 1:" \
        "use Slurm's cgroup/v2 plugin, or mount perf_event" >&2
    return 1
}

# Jobs have had a SLUID for longer than their cgroups have been named after it.
names_cgroups_by_sluid() {
    [ -n "${SLURM_JOB_SLUID:-}" ] || return
    case ${PMC_CGROUP_NAME:-} in
    sluid) return 0 ;;
    job_id) return 1 ;;
    esac
    conf=${SLURM_CONF:-/etc/slurm/slurm.conf}
    if grep -Eiqs '^[^#]*CgroupJobIdPaths *= *"?(yes|true|up|1)' "${conf%/*}/cgroup.conf"; then
        return 1
    fi
    release=$(slurmd -V 2>/dev/null | sed -n 's/^[^ ]* \([0-9]*\)\.\([0-9][0-9]\).*/\1\2/p')
    [ -n "$release" ] ||
        echo "slurmd is not in PATH, so Slurm is taken for 26.05 or later: set PMC_CGROUP_NAME" >&2
    [ "${release:-2605}" -ge 2605 ]
}

find_version2_cgroup() {
    scope=$(find_scope) || return
    for name in "${SLURM_JOB_SLUID:-job_$job}" "job_$job"; do
        [ -d "$scope/$name" ] && echo "${scope#"$version2"}/$name" && return
    done
    # As a rule the prolog runs before the job's first step makes it.
    if names_cgroups_by_sluid; then name=$SLURM_JOB_SLUID; else name=job_$job; fi
    echo "${scope#"$version2"}/$name"
}

prolog() {
    if [ -n "$version1" ]; then
        cgroup=$(make_version1_cgroup) || return
    else
        cgroup=$(find_version2_cgroup) || return
    fi
    ctl revoke "$job" 2>/dev/null # a requeued job must not find the groups of its last run
    ctl grant "$job" --uid "$uid" --cgroup "$cgroup" --cpu "${PMC_CPU:-job}" \
        --mmr "${PMC_MMR:-none}" --ttl "${PMC_TTL:-30d}" || return

    # A group each, so that one that this node cannot count does not cost the others.
    for preset in ${PMC_PRESETS-ipc software}; do
        ctl arm "$job.$preset" --job "$job" --cgroup "$cgroup" --wait --preset "$preset"
    done
    [ -z "${PMC_EVENTS:-}" ] ||
        ctl arm "$job.events" --job "$job" --cgroup "$cgroup" --wait --events "$PMC_EVENTS"
}

epilog() {
    [ -z "${PMC_GATEWAY:-}" ] || ctl push "$job" --label "user=${SLURM_JOB_USER:-$uid}" \
        --label "instance=${SLURMD_NODENAME:-$(uname -n)}"
    ctl revoke "$job"
    [ -z "$version1" ] || rmdir "$version1$version1_cgroup"
}
