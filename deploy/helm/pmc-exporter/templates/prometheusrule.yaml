{{- if and .Values.prometheusRule.enabled (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1/PrometheusRule") -}}
{{- $rules := .Files.Get "rules/rules.yml" | fromYaml -}}
{{- $alerts := .Files.Get "rules/alerts.yml" | fromYaml -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "pmc.metadata" . | nindent 2 }}
spec:
  groups:
    {{- concat $rules.groups $alerts.groups | toYaml | nindent 4 }}
{{- end }}
