{{/* A node has one port and one state folder for us, so a cluster's releases must not share nodes. */}}
{{- define "pmc.selector" -}}
app.kubernetes.io/name: pmc-exporter
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Helm reads a file's integers as floats, and would print 20261230 as 2.026123e+07. */}}
{{- define "pmc.text" -}}
{{ if kindIs "float64" . }}{{ int64 . }}{{ else }}{{ . }}{{ end }}
{{- end }}

{{/* A map whose values stay text, even where --set has made numbers of them. */}}
{{- define "pmc.strings" -}}
{{- range $name, $value := . }}
{{ $name | quote }}: {{ include "pmc.text" $value | quote }}
{{- end }}
{{- end }}

{{- define "pmc.labels" -}}
{{ include "pmc.selector" . }}
{{- include "pmc.strings" .Values.labels }}
{{- end }}

{{- define "pmc.metadata" -}}
name: {{ .Release.Name | quote }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "pmc.labels" . | nindent 2 }}
{{- end }}

{{- define "pmc.secretName" -}}
{{ .Values.auth.secretName | default .Release.Name | quote }}
{{- end }}

{{- define "pmc.image" -}}
image: "{{ .Values.image.repository }}:{{ include "pmc.text" (.Values.image.tag | default .Chart.AppVersion) }}"
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
resources:
  {{- toYaml .Values.resources | nindent 2 }}
{{- end }}

{{/* pmc_exporter.yml */}}
{{- define "pmc.config" -}}
{{- if hasKey (.Values.config | default dict) "groups" }}
{{- fail "config.groups is not a value: put the groups under groups" }}
{{- end }}
{{- $groups := dict }}
{{- range $name, $spec := .Values.groups }}
{{- if not (kindIs "invalid" $spec) }}{{ $_ := set $groups $name $spec }}{{ end }}
{{- end }}
{{- merge (dict "groups" $groups) (.Values.config | default dict) | toYaml }}
{{- end }}
