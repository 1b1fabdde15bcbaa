{{- if not .Values.priorityClassName -}}
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: {{ .Release.Name | quote }}
  labels:
    {{- include "pmc.labels" . | nindent 4 }}
value: 1000000
description: Keeps pmc_exporter on a node that is full, which is when its counts are wanted.
{{- end }}
