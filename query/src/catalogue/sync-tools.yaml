# Programs that apply manifests and prune. docs/finalizers.md describes the fields.
syncTools:
  - name: Argo CD
    accounts: ["system:serviceaccount:*:*argocd-application-controller*"]
    userAgents: ["argocd-application-controller/*"]
    labels: [app.kubernetes.io/instance, argocd.argoproj.io/instance]
    annotations: [argocd.argoproj.io/tracking-id]
    tracking:
      - key: argocd.argoproj.io/tracking-id
        kind: Application.argoproj.io
        until: ":"
        namespaceSeparator: _
        revisionFields: [status.sync.revision]
      - key: argocd.argoproj.io/instance
        kind: Application.argoproj.io
        namespaceSeparator: _
        revisionFields: [status.sync.revision]
      - key: app.kubernetes.io/instance
        kind: Application.argoproj.io
        namespaceSeparator: _
        revisionFields: [status.sync.revision]
    appliers:
      - kind: Application.argoproj.io
        finalizer: resources-finalizer.argocd.argoproj.io*
        spares:
          - {annotation: argocd.argoproj.io/sync-options, value: Delete=false}
          - {annotation: helm.sh/resource-policy, value: keep}
          - {field: kind, value: CustomResourceDefinition}
        healsIf: [{field: spec.syncPolicy.automated.selfHeal}]
  - name: Flux
    accounts: ["system:serviceaccount:*:*kustomize-controller*", "system:serviceaccount:*:*helm-controller*"]
    userAgents: ["kustomize-controller/*", "helm-controller/*"]
    labels: [kustomize.toolkit.fluxcd.io/name, helm.toolkit.fluxcd.io/name]
    tracking:
      - key: helm.toolkit.fluxcd.io/name
        namespaceKey: helm.toolkit.fluxcd.io/namespace
        kind: HelmRelease.helm.toolkit.fluxcd.io
        revisionFields: [status.lastAttemptedRevision]
      - key: kustomize.toolkit.fluxcd.io/name
        namespaceKey: kustomize.toolkit.fluxcd.io/namespace
        kind: Kustomization.kustomize.toolkit.fluxcd.io
        revisionFields: [status.lastAttemptedRevision, status.lastAppliedRevision]
    appliers:
      - kind: Kustomization.kustomize.toolkit.fluxcd.io
        finalizer: finalizers.fluxcd.io
        deletesIf:
          - {field: spec.prune}
          - {field: spec.deletionPolicy, value: Delete}
          - {field: spec.deletionPolicy, value: WaitForTermination}
        deletesUnless: [{field: spec.suspend}, {field: spec.deletionPolicy, value: Orphan}]
        spares:
          - {annotation: kustomize.toolkit.fluxcd.io/prune, value: disabled}
          - {label: kustomize.toolkit.fluxcd.io/prune, value: disabled}
          - {annotation: kustomize.toolkit.fluxcd.io/reconcile, value: disabled}
        healsIf: [{field: spec.interval}]
      - kind: HelmRelease.helm.toolkit.fluxcd.io
        finalizer: finalizers.fluxcd.io
        deletesUnless: [{field: spec.suspend}]
        spares:
          - {annotation: helm.sh/resource-policy, value: keep}
          - {field: kind, value: CustomResourceDefinition}
        healsIf: [{field: spec.driftDetection.mode, value: enabled}]
  - name: Helm
    userAgents: ["Helm/*"]
    annotations: [meta.helm.sh/release-name, helm.sh/hook]
    releases:
      labels: {owner: helm}
      nameLabel: name
      revisionLabel: version
      statusLabel: status
      operations:
        pending-install: install
        pending-upgrade: upgrade
        pending-rollback: rollback
        uninstalling: uninstall
      removalStatus: uninstalling
      nameAnnotation: meta.helm.sh/release-name
      namespaceAnnotation: meta.helm.sh/release-namespace
      hookAnnotation: helm.sh/hook

# What tells a controller to leave an object alone. Other marks are recognised by their names, less surely.
pauseMarks:
  - {annotation: crossplane.io/paused, value: "true"}
  - {annotation: cluster.x-k8s.io/paused}
  - {field: spec.paused, group: "*cluster.x-k8s.io"}
  - {annotation: argocd.argoproj.io/skip-reconcile, value: "true"}
  - {annotation: strimzi.io/pause-reconciliation, value: "true"}
  - {label: rabbitmq.com/pauseReconciliation, value: "true"}
  - {annotation: eck.k8s.elastic.co/managed, value: "false"}
  - {field: spec.suspend, group: "*.toolkit.fluxcd.io"}

# What says which of several controllers an object is for. Others are recognised by their names too.
classFields:
  - {field: spec.ingressClassName}
  - {annotation: kubernetes.io/ingress.class}
  - {field: spec.loadBalancerClass}
  - {annotation: service.beta.kubernetes.io/aws-load-balancer-type}
  - {field: spec.gatewayClassName}
  - {label: sharding.fluxcd.io/key}
  - {label: cluster.x-k8s.io/watch-filter}
  - {label: strimzi.io/cluster}
  - {label: istio.io/rev}
