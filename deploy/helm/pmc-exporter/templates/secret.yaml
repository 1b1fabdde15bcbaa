{{- if not .Values.auth.secretName }}
{{- $old := (lookup "v1" "Secret" .Release.Namespace .Release.Name).data | default dict }}
{{- $oldPassword := get $old "password" | b64dec }}
{{- $password := .Values.auth.password | default $oldPassword | default (randAlphaNum 32) }}
{{- /* Each hash has a new salt, so an upgrade that keeps the password keeps the old hash too. */}}
{{- $web := eq $password $oldPassword | ternary (get $old "web.yml" | b64dec) "" }}
{{- $web = $web | default (printf "basic_auth_users: {prometheus: %q}\n" (bcrypt $password)) -}}
apiVersion: v1
kind: Secret
metadata:
  {{- include "pmc.metadata" . | nindent 2 }}
data:
  username: {{ "prometheus" | b64enc }}
  password: {{ $password | b64enc }}
  # Both, because pods with and without TLS run side by side while it is being switched.
  web.yml: {{ $web | b64enc }}
  web-tls.yml: {{ print $web "tls_server_config: {cert_file: tls.crt, key_file: tls.key}\n" | b64enc }}
{{- end }}
