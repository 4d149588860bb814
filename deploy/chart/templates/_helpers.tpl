{{- define "kinquest.name" -}}
{{- $name := contains "kinquest" .Release.Name | ternary .Release.Name (print .Release.Name "-kinquest") -}}
{{- $name | trunc 52 | trimSuffix "-" -}}
{{- end -}}

{{/* For objects outside the release's namespace, where two releases could share a name. */}}
{{- define "kinquest.qualifiedName" -}}
{{ include "kinquest.name" . }}.{{ .Release.Namespace }}
{{- end -}}

{{- define "kinquest.selector" -}}
app.kubernetes.io/name: kinquest
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "kinquest.metadata" -}}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "kinquest.selector" . | nindent 2 }}
{{- end -}}

{{- define "kinquest.subjects" -}}
subjects:
  - kind: ServiceAccount
    name: {{ include "kinquest.name" . }}
    namespace: {{ .Release.Namespace | quote }}
{{- end -}}

{{- define "kinquest.receives" -}}
{{- if or .Values.witness.enabled .Values.auditWebhook.enabled }}true{{ end -}}
{{- end -}}

{{/* The ports that are in use, by name. */}}
{{- define "kinquest.ports" -}}
metrics: 9464
{{- if .Values.witness.enabled }}
witness: 8443
{{- end }}
{{- if .Values.auditWebhook.enabled }}
audit-webhook: 8444
{{- end }}
{{- if .Values.serve.enabled }}
serve: 8642
{{- end }}
{{- end -}}

{{/* The file that `kinquest collect` and `kinquest doctor` read. */}}
{{- define "kinquest.settings" -}}
{{- $settings := dict "log-format" "json" -}}
{{- range $name, $port := include "kinquest.ports" . | fromYaml -}}
  {{- $_ := set $settings (eq $name "metrics" | ternary "listen" $name) (printf "%s:%v" $.Values.bindAddress $port) -}}
{{- end -}}
{{- with .Values.namespaces -}}
  {{- $_ := merge $settings (dict "namespace" . "namespaced-only" true) -}}
{{- end -}}
{{- if include "kinquest.receives" . -}}
  {{- $_ := set $settings "receiver-tls-cert" "/etc/kinquest/tls/tls.crt" -}}
  {{- $_ := set $settings "receiver-tls-key" "/etc/kinquest/tls/tls.key" -}}
{{- end -}}
{{- if .Values.witness.enabled -}}
  {{- $_ := set $settings "witness-secret-file" "/etc/kinquest/receivers/witness-secret" -}}
{{- end -}}
{{- if .Values.auditWebhook.enabled -}}
  {{- $_ := set $settings "audit-webhook-token-file" "/etc/kinquest/receivers/audit-webhook-token" -}}
{{- end -}}
{{- if .Values.serve.enabled -}}
  {{- $_ := set $settings "serve-token-review" true -}}
{{- end -}}
{{- $settings = mergeOverwrite $settings (include "kinquest.alertSettings" . | fromYaml) .Values.settings -}}
{{- if not .Values.rbac.secrets -}}
  {{- $_ := set $settings "exclude" (append (get $settings "exclude" | default list | toStrings) "secrets.core") -}}
{{- end -}}
{{- toYaml $settings -}}
{{- end -}}
