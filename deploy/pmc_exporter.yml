# The configuration of pmc_exporter. As it stands it gives the built-in defaults.
#
# A section that is present replaces its default: keep the entries that you still want. An entry
# that this host cannot count is reported and the rest is served, so one file suits a mixed fleet.
#
#   check:  pmc_exporter --config.check --config.file=THIS_FILE
#   apply:  systemctl reload pmc_exporter

# Events that are counted together. "pmcctl events PATTERN" finds their names.
# The first two are the defaults, which leave isolated CPUs alone. Here, use "cpus" for that.
# groups:
  # ipc: {preset: ipc}
  # software: {preset: software}
  # faults: {events: [page-faults, major-faults], cpus: 0-3}
  # services: {preset: software, cgroup: /system.slice}
  # Series of their own for each container and service, as they come and go:
  # boxes: {preset: ipc, cgroups: [containers, services], labels: {tier: web}}

# Each period, the time, instructions and cycles of every CPU, or of a known piece of work on it.
slices:
  system: {workload: observe, period: 1s}
  # health: {workload: crc32, period: 10s}

# Register sources that cannot be discovered.
# devices:
  # gpcd0: {source: gpcd, path: /dev/gpcd0, chip: gemini}
  # fpga0: {source: mmio, path: "/sys/bus/pci/devices/0000:03:00.0/resource0", map: fpga.map}

# Selections of one device's registers.
# contexts:
  # tiles: {device: gpcd/gpcd0, mmrs: ["GM_*_TILE_PERFORMANCE_COUNTERS_*"]}

# Which NICs and statistics to export: by default, all.
# nics:
  # devices: {include: ["*"], exclude: ["cali*"]}
  # drivers: {exclude: [veth]}
  # stats: {exclude: ["*xdp*"]}

# The defaults. workload_share is of each CPU.
# limits:
  # series: 200000
  # objects: 4096
  # objects_per_job: 16
  # cgroups_per_user: 256
  # workload_share: 0.05
