image:
  # Build it from deploy/container/Dockerfile, and push it to a registry of yours.
  repository: registry.example/pmc_exporter
  # The chart's appVersion, unless one is given.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# What is counted. Helm adds yours to these, and removes one that you set to null.
groups:
  ipc: {preset: ipc}
  software: {preset: software}
  containers_ipc: {preset: ipc, cgroups: containers}
  containers_software: {preset: software, cgroups: containers}
  containers_contention: {preset: contention, cgroups: containers}

# The other sections of pmc_exporter.yml.
config:
  nics:
    drivers: {exclude: [veth, netkit]}

# More flags for the daemon.
args: []

# How many nodes a change reaches at a time, such as 5 or 10%. A node that is down counts as one.
maxUnavailable: 1

# On the node's own addresses.
port: 10762

auth:
  # The password of the user "prometheus". Without one, the chart makes one and keeps it.
  password: ""
  # Or a Secret of yours, with the keys of the one that the chart would make.
  secretName: ""

tls:
  # A Secret with tls.crt, tls.key and ca.crt, as cert-manager makes them, switches TLS on.
  secretName: ""
  # The name in that certificate, which all nodes share.
  serverName: pmc-exporter

# Only CAP_PERFMON and CAP_BPF. This needs kernel.perf_event_paranoid to be 2 or less on every node.
fewestCapabilities: false

# Needed only to count a process by its pid.
hostPID: false

# There is no CPU limit, because throttling would bend the slices' times. The memory limit also
# covers the kernel's memory for the BPF tables.
resources:
  requests: {cpu: 10m, memory: 64Mi}
  limits: {memory: 512Mi}

# Without one, the chart makes a class that is above ordinary pods and below the system's.
priorityClassName: ""
nodeSelector: {kubernetes.io/os: linux}
tolerations: [{operator: Exists}]

# On every object. kube-prometheus-stack selects by {release: NAME_OF_ITS_RELEASE}.
labels: {}

# These two are made only where the cluster knows their kinds.
podMonitor:
  enabled: true
  interval: 15s
prometheusRule:
  enabled: true

# A ConfigMap for each, with the label that Grafana's sidecar looks for.
dashboards:
  enabled: true
  labels: {grafana_dashboard: "1"}
