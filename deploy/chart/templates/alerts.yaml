{{- $alerts := include "kinquest.alerts" . | fromYaml -}}
{{- with $alerts.notify.url -}}
{{- if $alerts.notify.urlSecret }}{{ fail "set alerts.notify.url or alerts.notify.urlSecret, not both" }}{{ end -}}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "kinquest.name" $ }}-alerts
  {{- include "kinquest.metadata" $ | nindent 2 }}
data:
  notify-url: {{ b64enc . }}
{{- end }}
