{{- if .Values.dashboards.enabled }}
{{- range $path, $json := .Files.Glob "dashboards/*.json" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $.Release.Name }}-dashboard-{{ base $path | trimSuffix ".json" }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "pmc.labels" $ | nindent 4 }}
    {{- include "pmc.strings" $.Values.dashboards.labels | trim | nindent 4 }}
data:
  # The sidecar puts every chart's files in one folder.
  pmc-{{ base $path }}: |
    {{- toString $json | trim | nindent 4 }}
{{- end }}
{{- end }}
