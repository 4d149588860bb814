{{- $name := include "kinquest.name" . -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  {{- include "kinquest.metadata" . | nindent 2 }}
spec:
  # A store has one writer.
  replicas: 1
  # Lets an upgrade replace a pod that never became ready.
  podManagementPolicy: Parallel
  serviceName: {{ $name }}
  selector:
    matchLabels:
      {{- include "kinquest.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "kinquest.selector" . | nindent 8 }}
        {{- with .Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      annotations:
        checksum/settings: {{ include "kinquest.settings" . | sha256sum }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      # A Service's variables, such as KINQUEST_PORT, would sit among the settings.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      {{- $optional := pick .Values "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- $_ := set $optional "imagePullSecrets" .Values.image.pullSecrets }}
      {{- $security := deepCopy (.Values.podSecurityContext | default dict) }}
      {{- if .Capabilities.APIVersions.Has "security.openshift.io/v1" }}
      {{- range $id := list "runAsUser" "runAsGroup" "fsGroup" }}
      {{- if eq (get $security $id | int) 65532 }}{{ $_ := unset $security $id }}{{ end }}
      {{- end }}
      {{- end }}
      {{- $_ := set $optional "securityContext" $security }}
      {{- range $field, $value := $optional }}
      {{- if $value }}
      {{- dict $field $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      containers:
        - name: kinquest
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [collect]
          # In the environment, these also reach `kubectl exec ... -- kinquest why`.
          env:
            - {name: KINQUEST_DB, value: /var/lib/kinquest/kinquest.db}
            - {name: KINQUEST_CONFIG, value: /etc/kinquest/settings/settings.yaml}
            - {name: KINQUEST_KEY_FILE, value: /etc/kinquest/key/key}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            {{- range $name, $port := include "kinquest.ports" . | fromYaml }}
            - {name: {{ $name }}, containerPort: {{ $port }}}
            {{- end }}
          # An upgrade may rebuild the store's indexes before anything listens.
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 5
            failureThreshold: 360
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: store, mountPath: /var/lib/kinquest}
            - {name: tmp, mountPath: /tmp}
            - {name: settings, mountPath: /etc/kinquest/settings, readOnly: true}
            - {name: key, mountPath: /etc/kinquest/key, readOnly: true}
            {{- if include "kinquest.receives" . }}
            - {name: receivers, mountPath: /etc/kinquest/receivers, readOnly: true}
            - {name: tls, mountPath: /etc/kinquest/tls, readOnly: true}
            {{- end }}
            {{- range $flag, $_ := include "kinquest.alertFiles" . | fromYaml }}
            - {name: {{ $flag }}, mountPath: /etc/kinquest/{{ $flag }}, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: 4Gi}
        - name: settings
          configMap: {name: {{ $name }}}
        - name: key
          secret: {secretName: {{ .Values.redactionKey.existingSecret | default (print $name "-key") }}, defaultMode: 288}
        {{- if include "kinquest.receives" . }}
        - name: receivers
          secret: {secretName: {{ $name }}-receivers, defaultMode: 288}
        - name: tls
          secret: {secretName: {{ .Values.tls.existingSecret | default (print $name "-tls") }}, defaultMode: 288}
        {{- end }}
        {{- range $flag, $secret := include "kinquest.alertFiles" . | fromYaml }}
        - name: {{ $flag }}
          secret:
            secretName: {{ quote $secret.name }}
            items: [{key: {{ quote $secret.key }}, path: {{ quote $secret.key }}}]
            defaultMode: 288
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
  volumeClaimTemplates:
    - metadata:
        name: store
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ .Values.persistence.size }}}
