{{- $scheme := .Values.tls.secretName | empty | ternary "HTTP" "HTTPS" -}}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "pmc.metadata" . | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "pmc.selector" . | nindent 6 }}
  # A daemon that refuses its configuration never becomes ready, so the change stops at that node.
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: {{ .Values.maxUnavailable }}
  template:
    metadata:
      labels:
        {{- include "pmc.labels" . | nindent 8 }}
      annotations:
        kubectl.kubernetes.io/default-container: pmc-exporter
        # Not a ConfigMap: the pods that a change has not reached must be able to start again
        # with the configuration that they had.
        pmc-exporter/config: |
          {{- include "pmc.config" . | nindent 10 }}
    spec:
      priorityClassName: {{ .Values.priorityClassName | default .Release.Name | quote }}
      nodeSelector:
        {{- include "pmc.strings" .Values.nodeSelector | trim | nindent 8 }}
      tolerations: {{ toJson .Values.tolerations }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      automountServiceAccountToken: false
      # For the node's NICs.
      hostNetwork: true
      hostPID: {{ .Values.hostPID }}
      securityContext:
        seccompProfile: {type: RuntimeDefault}
        # SELinux allows an ordinary container neither perf_event nor BPF.
        seLinuxOptions: {type: spc_t}
      initContainers:
        # readOnly does not reach a folder's submounts, so the daemon is given one hierarchy of
        # cgroups alone. Nodes differ in where that is, and the runtime follows this link.
        - name: find-cgroups
          {{- include "pmc.image" . | nindent 10 }}
          command:
            - sh
            - -ec
            - |
              if grep -Eq '^[0-9]+:([^:]*,)?perf_event[,:]' /proc/self/cgroup; then
                  hierarchy=/sys/fs/cgroup/perf_event
              elif [ -e /sys/fs/cgroup/cgroup.controllers ]; then
                  hierarchy=/sys/fs/cgroup
              else
                  hierarchy=/sys/fs/cgroup/unified
              fi
              ln -sfnT $hierarchy /links/cgroups
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: links, mountPath: /links}
      containers:
        - name: pmc-exporter
          {{- include "pmc.image" . | nindent 10 }}
          args:
            - --web.listen-address=:{{ .Values.port }}
            - --web.config.file=/etc/pmc_exporter/web.yml
            - --path.container-logs=/var/log/containers
            {{- range .Values.args }}
            - {{ quote . }}
            {{- end }}
          ports: [{name: metrics, containerPort: {{ .Values.port }}}]
          startupProbe:
            httpGet: {path: /-/ready, port: metrics, scheme: {{ $scheme }}}
            timeoutSeconds: 10
            periodSeconds: 1
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /-/ready, port: metrics, scheme: {{ $scheme }}}
            timeoutSeconds: 10
          livenessProbe:
            httpGet: {path: /-/healthy, port: metrics, scheme: {{ $scheme }}}
            timeoutSeconds: 10
            periodSeconds: 60
          securityContext:
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              {{- if .Values.fewestCapabilities }}
              add: [PERFMON, BPF]
            allowPrivilegeEscalation: false
              {{- else }}
              add: [PERFMON, SYS_ADMIN, BPF, DAC_READ_SEARCH, IPC_LOCK, SYS_NICE]
              {{- end }}
          volumeMounts:
            - {name: config, mountPath: /etc/pmc_exporter, readOnly: true}
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true}
            - {name: tracing, mountPath: /sys/kernel/tracing, readOnly: true}
            # Only links, whose names are those of the pods. They lead to no log from here.
            - {name: container-logs, mountPath: /var/log/containers, readOnly: true}
            - {name: control, mountPath: /run/pmc_exporter}
            - {name: state, mountPath: /var/lib/pmc_exporter}
      volumes:
        - name: config
          projected:
            defaultMode: 0400
            sources:
              - downwardAPI:
                  items:
                    - path: pmc_exporter.yml
                      fieldRef: {fieldPath: "metadata.annotations['pmc-exporter/config']"}
              {{- if .Values.tls.secretName }}
              - secret:
                  name: {{ include "pmc.secretName" . }}
                  items: [{key: web-tls.yml, path: web.yml}]
              - secret:
                  name: {{ .Values.tls.secretName | quote }}
                  items: [{key: tls.crt, path: tls.crt}, {key: tls.key, path: tls.key}]
              {{- else }}
              - secret:
                  name: {{ include "pmc.secretName" . }}
                  items: [{key: web.yml, path: web.yml}]
              {{- end }}
        - {name: links, hostPath: {path: /run/pmc_exporter.links, type: DirectoryOrCreate}}
        - {name: cgroups, hostPath: {path: /run/pmc_exporter.links/cgroups}}
        - {name: tracing, hostPath: {path: /sys/kernel/tracing}}
        - {name: container-logs, hostPath: {path: /var/log/containers, type: DirectoryOrCreate}}
        - {name: control, hostPath: {path: /run/pmc_exporter, type: DirectoryOrCreate}}
        - {name: state, hostPath: {path: /var/lib/pmc_exporter, type: DirectoryOrCreate}}
