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
node=${SLURMD_NODENAME:-$(uname -n)}
# A file for each job that has yet to be revoked or handed over, with its user and its nodes.
spool=${PMC_SPOOL:-/var/spool/pmc_exporter}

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

# Slurm gives the CPUs of all nodes, as in 8(x2),4. If they differ, the daemon reads the cpuset.
allocated_cpus() {
    echo "${SLURM_JOB_CPUS_PER_NODE:-}" | sed -n 's/^\([1-9][0-9]*\)\((x[0-9]*)\)\{0,1\}$/\1/p'
}

# As ctl, but it fails only if another try could help.
try() {
    said=$(ctl "$@" 2>&1) && return
    echo "$said" >&2
    case $said in
    *"there is no report of job"* | *" has no series"*) return 0 ;;
    *"the job's series have a label"*) return 0 ;; # its user chose that, and the report is final
    esac
    return 1
}

# It is no failure that the job has no grant.
revoke() {
    said=$(ctl revoke "$1" 2>&1) && return
    case $said in
    *" has no grant"*) return 0 ;;
    esac
    echo "$said" >&2
    return 1
}

# JOB USER NODES. Ends the job's grant, after which the daemon still keeps its totals.
hand_over() {
    failed=0
    revoke "$1" || failed=1
    if [ -n "${PMC_REPORTS:-}" ]; then
        try report "$1" --save "$PMC_REPORTS" --node "$node" ${3:+--nodes "$3"} || failed=1
    fi
    if [ -n "${PMC_GATEWAY:-}" ]; then
        try push "$1" --label "user=$2" --label "instance=$node" || failed=1
    fi
    return "$failed"
}

hand_over_again() {
    read -r earlier_user earlier_nodes <"$spool/$1" || return 0 # another epilog was first
    if hand_over "$1" "$earlier_user" "$earlier_nodes"; then
        rm -f "$spool/$1"
    else
        touch -c "$spool/$1" # the others go first next time
        return 1
    fi
}

# A few at a time, the oldest first, since the node takes no job until its epilog has ended.
hand_over_earlier_jobs() {
    # shellcheck disable=SC2012 # the names are job ids
    for earlier in $(ls -tr "$spool" 2>/dev/null | head -n 20); do
        [ "$earlier" = "$job" ] || hand_over_again "$earlier" || break
    done
}

prolog() {
    if [ -n "$version1" ]; then
        cgroup=$(make_version1_cgroup) || return
    else
        cgroup=$(find_version2_cgroup) || return
    fi
    # A requeued job must not find the groups of its last run, nor be revoked for that run later.
    [ ! -e "$spool/$job" ] || hand_over_again "$job" || rm -f "$spool/$job"
    ctl revoke "$job" 2>/dev/null
    cpus=$(allocated_cpus)
    ctl grant "$job" --uid "$uid" --cgroup "$cgroup" --cpu "${PMC_CPU:-job}" \
        --mmr "${PMC_MMR:-none}" --ttl "${PMC_TTL:-30d}" ${cpus:+--cpus "$cpus"} || return

    # A group each, so that one that this node cannot count does not cost the others.
    for preset in ${PMC_PRESETS-ipc software}; do
        ctl arm "$job.$preset" --job "$job" --cgroup "$cgroup" --wait --preset "$preset"
    done
    [ -z "${PMC_EVENTS:-}" ] ||
        ctl arm "$job.events" --job "$job" --cgroup "$cgroup" --wait --events "$PMC_EVENTS"
}

epilog() {
    user=${SLURM_JOB_USER:-$uid}
    nodes=${SLURM_JOB_NODELIST:-}
    if ! hand_over "$job" "$user" "$nodes"; then
        (umask 077 && mkdir -p "$spool" && echo "$user $nodes" >"$spool/$job") &&
            echo "a later epilog will try again" >&2
    fi
    hand_over_earlier_jobs
    [ -z "$version1" ] || rmdir "$version1$version1_cgroup"
}
