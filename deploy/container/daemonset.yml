# pmc_exporter on every Linux node. Build the image from the Dockerfile, push it to a registry of
# yours, put its name in "image" below, and: kubectl apply -f deploy/container/daemonset.yml
apiVersion: v1
kind: Namespace
metadata:
  name: pmc-exporter
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: pmc-exporter
  namespace: pmc-exporter
data:
  pmc_exporter.yml: |
    groups:
      # The defaults, for the whole node.
      ipc: {preset: ipc}
      software: {preset: software}
      # The same for each container. rules.yml adds the names of its namespace and pod.
      containers_ipc: {preset: ipc, cgroups: containers}
      containers_software: {preset: software, cgroups: containers}
    # Every NIC but the pods' own.
    nics:
      devices: {exclude: ["veth*", "cali*", "lxc*"]}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: pmc-exporter
  namespace: pmc-exporter
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: pmc-exporter}
  template:
    metadata:
      labels: {app.kubernetes.io/name: pmc-exporter}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "10762"
    spec:
      nodeSelector: {kubernetes.io/os: linux}
      tolerations: [{operator: Exists}]
      automountServiceAccountToken: false
      # The node's NICs and processes are what it measures.
      hostNetwork: true
      hostPID: true
      containers:
        - name: pmc-exporter
          image: registry.example/pmc_exporter
          args:
            - --web.listen-address=:10762
            - --path.sysfs=/host/sys
          ports: [{name: metrics, containerPort: 10762}]
          readinessProbe:
            httpGet: {path: /-/ready, port: metrics}
            timeoutSeconds: 10
          livenessProbe:
            httpGet: {path: /-/healthy, port: metrics}
            timeoutSeconds: 10
            periodSeconds: 60
          # No CPU limit: throttling would bend the slices' times.
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 512Mi}
          securityContext:
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
            capabilities:
              drop: [ALL]
              add: [PERFMON, SYS_ADMIN, BPF, DAC_READ_SEARCH, IPC_LOCK, SYS_NICE]
          volumeMounts:
            - {name: config, mountPath: /etc/pmc_exporter, readOnly: true}
            - {name: sys, mountPath: /host/sys, readOnly: true, mountPropagation: HostToContainer}
            - {name: control, mountPath: /run/pmc_exporter}
            - {name: state, mountPath: /var/lib/pmc_exporter}
      volumes:
        - {name: config, configMap: {name: pmc-exporter}}
        - {name: sys, hostPath: {path: /sys}}
        - {name: control, hostPath: {path: /run/pmc_exporter, type: DirectoryOrCreate}}
        - {name: state, hostPath: {path: /var/lib/pmc_exporter, type: DirectoryOrCreate}}
