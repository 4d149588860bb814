image:
  # Build deploy/Dockerfile and push it where your nodes can pull it.
  repository: kinquest
  # The chart's appVersion, if empty.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Any flag of `kinquest collect`, by its name. These win over what the chart sets.
settings: {}
#  cluster: production
#  exclude: ["*.metrics.example.com"]
#  logs: ["db-system:app=manager"]   # also grants `get` on pods/log

# Record only these namespaces, with a Role in each and no ClusterRole. Empty is the whole cluster.
namespaces: []

rbac:
  create: true
  # With false, the collector cannot read Secrets and the witness is not sent them. RBAC cannot say
  # "all but", so each API group of custom resources must then be named in extraGroups.
  secrets: true
  extraGroups: []

serviceAccount:
  annotations: {}

redactionKey:
  # A Secret with the key under `key`. If empty, the chart makes one and keeps it across upgrades.
  # Set this if you render with `helm template` or Argo CD, which would make a new key each time.
  existingSecret: ""

persistence:
  size: 10Gi
  # The cluster's default, if empty. SQLite needs a block device, not NFS.
  storageClass: ""

# The admission witness, for identity where there is no audit log.
witness:
  enabled: false
  # Also witness creates, which the rules about objects that are made again need.
  creates: false
  # The longest that a request waits for a witness that does not answer.
  timeoutSeconds: 1
  # The secret part of its URL: 16 to 63 lower-case letters and digits. Made and kept, if empty.
  secret: ""
  # Replaces the selector that `namespaces` gives.
  namespaceSelector: {}
  # For the ValidatingWebhookConfiguration, such as cert-manager.io/inject-ca-from.
  annotations:
    # Otherwise AKS rewrites the registration to leave out kube-system and its own namespaces.
    admissions.enforcer/disabled: "true"

# The receiver for the API server's audit webhook backend.
auditWebhook:
  enabled: false
  # The bearer token that the API server must send: 16 or more characters. Made and kept, if empty.
  token: ""

# The certificate of the witness and the audit webhook, for NAME.NAMESPACE.svc.
tls:
  # A kubernetes.io/tls Secret. If empty, the chart makes one that lasts ten years, and keeps it.
  existingSecret: ""
  # The PEM of that Secret's authority, unless an annotation has it injected.
  caBundle: ""

# The page and the API, for holders of a Kubernetes token.
serve:
  enabled: false

# Alerts that carry the verdict. Each `...Secret` is {name: SECRET, key: KEY}, in the release's namespace.
alerts:
  alertmanager:
    # Each instance, such as http://alertmanager-operated.monitoring:9093. One with a password belongs in urlSecret.
    urls: []
    urlSecret: {}
    tokenSecret: {}
  notify:
    # A webhook, such as Slack's. The chart keeps it in a Secret.
    url: ""
    urlSecret: {}
    tokenSecret: {}
  # The receivers' authorities in PEM, if not the system's.
  caSecret: {}
  # The least that is sent: info, warning or error. Empty is warning.
  severity: ""
  # Empty is every rule, and every namespace.
  rules: []
  namespaces: []
  # RULE, or RULE:KIND/NAMESPACE/NAME with * as a wildcard.
  ignore: []
  # Kinds whose every deletion is sent, such as pvc.
  deletions: []
  # Where readers reach the page, for a link in each alert.
  pageURL: ""
  # How long an alert waits for more objects of its cause. Empty is 5s.
  wait: ""

service:
  # API servers seldom resolve the cluster's DNS, so the audit webhook needs an address that stays.
  clusterIP: ""
  annotations: {}

# "[::]" in a cluster that has only IPv6.
bindAddress: 0.0.0.0

# Both need the Prometheus Operator.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}

resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {cpu: "2", memory: 1Gi}

# On OpenShift, which gives each namespace ids of its own, the ids that are left at 65532 are not set.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  # Otherwise each mount would make the store readable by the group.
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}

podAnnotations: {}
podLabels: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
