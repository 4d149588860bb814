{{/* `helm upgrade --reuse-values` leaves out the defaults that an earlier chart lacked. */}}
{{- define "kinquest.alerts" -}}
{{- merge (.Values.alerts | default dict | deepCopy) (dict "alertmanager" dict "notify" dict) | toYaml -}}
{{- end -}}

{{/* The Secrets that alerts need, each under the flag that names its file. */}}
{{- define "kinquest.alertFiles" -}}
{{- $alerts := include "kinquest.alerts" . | fromYaml -}}
{{- $own := $alerts.notify.url | empty | ternary dict (dict "name" (print (include "kinquest.name" .) "-alerts") "key" "notify-url") -}}
{{- $all := dict
  "alertmanager-file" $alerts.alertmanager.urlSecret
  "alertmanager-token-file" $alerts.alertmanager.tokenSecret
  "notify-file" ($alerts.notify.urlSecret | default $own)
  "notify-token-file" $alerts.notify.tokenSecret
  "alert-ca-file" $alerts.caSecret -}}
{{- range $flag, $secret := $all }}
{{- with $secret }}
{{ $flag }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end -}}

{{- define "kinquest.alertSettings" -}}
{{- $alerts := include "kinquest.alerts" . | fromYaml -}}
{{- $all := dict
  "alertmanager" $alerts.alertmanager.urls
  "alert-severity" $alerts.severity
  "alert-rule" $alerts.rules
  "alert-ignore" $alerts.ignore
  "alert-namespace" $alerts.namespaces
  "alert-deletions" $alerts.deletions
  "alert-page-url" $alerts.pageURL
  "alert-wait" $alerts.wait -}}
{{- range $flag, $value := $all }}
{{- with $value }}
{{ $flag }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- range $flag, $secret := include "kinquest.alertFiles" . | fromYaml }}
{{ $flag }}: /etc/kinquest/{{ $flag }}/{{ $secret.key }}
{{- end }}
{{- end -}}
