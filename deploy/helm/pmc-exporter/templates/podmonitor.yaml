{{- if and .Values.podMonitor.enabled (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1/PodMonitor") -}}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "pmc.metadata" . | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "pmc.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      interval: {{ .Values.podMonitor.interval | quote }}
      honorLabels: true
      basicAuth:
        username: {name: {{ include "pmc.secretName" . }}, key: username}
        password: {name: {{ include "pmc.secretName" . }}, key: password}
      {{- with .Values.tls.secretName }}
      scheme: https
      tlsConfig:
        ca: {secret: {name: {{ quote . }}, key: ca.crt}}
        serverName: {{ $.Values.tls.serverName | quote }}
      {{- end }}
      # Totals carry on from one of our pods to the next, so no label may name our pod.
      relabelings:
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: instance}
        - {action: replace, replacement: pmc, targetLabel: job}
        - {action: labeldrop, regex: namespace|pod|container|endpoint}
{{- end }}
