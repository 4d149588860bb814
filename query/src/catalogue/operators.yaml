# Finalizers of widely used operators. docs/finalizers.md describes the fields.
# "May" and "probably" mark what has not been checked against the handler's behaviour.
finalizers:
  # Delivery and packaging
  - name: resources-finalizer.argocd.argoproj.io*
    handler: Argo CD's application controller
    accounts: ["system:serviceaccount:*:*argocd-application-controller*"]
    waitsFor: an Application's resources, or an AppProject's Applications, to go
    waitsOn: [{by: listed}, {by: referrer, of: AppProject, kind: Application}]
    leaks: an Application's workloads keep running unmanaged, and an AppProject's Applications can be neither synced nor cleaned up
  - name: pre-delete-finalizer.argocd.argoproj.io*
    handler: Argo CD's application controller
    accounts: ["system:serviceaccount:*:*argocd-application-controller*"]
    waitsFor: its pre-delete hooks to finish and be cleaned up
    leaks: the hooks are skipped, or their objects left behind
  - name: post-delete-finalizer.argocd.argoproj.io*
    handler: Argo CD's application controller
    accounts: ["system:serviceaccount:*:*argocd-application-controller*"]
    waitsFor: its post-delete hooks to finish and be cleaned up
    leaks: the hooks are skipped, or their objects left behind
  - name: argocd.argoproj.io/hook-finalizer
    handler: Argo CD's application controller
    waitsFor: the hook's result to be observed (probably)
    leaks: the sync may miss the hook's result
  - name: finalizers.fluxcd.io
    handler: the Flux controller for this kind
    waitsFor: a Kustomization's objects to be pruned or a HelmRelease to be uninstalled, unless it is suspended, or probably a source's artifact to be removed
    waitsOn: []
    leaks: applied objects or a Helm release may be left behind
  - name: operators.coreos.com/csv-cleanup
    handler: Operator Lifecycle Manager
    waitsFor: the operator's cluster-scoped RBAC to be removed
    leaks: cluster roles and their bindings may be left behind
  - name: istio-finalizer.install.istio.io
    handler: the Istio operator
    waitsFor: the mesh to be uninstalled (probably)
    leaks: mesh components may keep running

  # Cloud resources and machines
  - name: finalizer.managedresource.crossplane.io
    handler: the resource's Crossplane provider
    waitsFor: the external resource's deletion
    waitsOn: []
    leaks: the cloud resource is left behind
  - name: in-use.crossplane.io
    handler: the Crossplane provider
    waitsFor: every use of the ProviderConfig to end
    waitsOn: [{by: referrer}]
    leaks: resources that use it may be unable to finish their own deletion
  - name: composite.apiextensions.crossplane.io
    handler: Crossplane
    waitsFor: Crossplane to see the deletion, and for none of its composed resources
    waitsOn: []
    leaks: its composed resources still go, since the garbage collector deletes them
  - name: finalizer.apiextensions.crossplane.io
    handler: Crossplane
    waitsFor: the claim's composite to be deleted and, only if compositeDeletePolicy is Foreground, to go
    waitsOn: []
    leaks: a composite that has not been deleted yet is left behind, with all that it composes
  - name: usage.apiextensions.crossplane.io
    handler: Crossplane
    waitsFor: the using resource to go, if the Usage is part of a composition
    waitsOn: []
    leaks: the used resource can be deleted while it is in use
  - name: defined.apiextensions.crossplane.io
    handler: Crossplane
    waitsFor: every composite of the kind that it defines to go
    leaks: composites may be left with no controller
  - name: offered.apiextensions.crossplane.io
    handler: Crossplane
    waitsFor: every claim of the kind that it offers to go
    leaks: claims may be left with no controller
  - name: cluster.cluster.x-k8s.io
    handler: Cluster API's cluster controller
    waitsFor: its workers, then its control plane and then its infrastructure to go
    leaks: machines and networks may be left behind
  - name: cluster.x-k8s.io/machinedeployment
    handler: Cluster API's MachineDeployment controller
    waitsFor: its MachineSets to go
    waitsOn: [{by: dependent, kind: MachineSet}]
    leaks: the Cluster may be torn down before these machines have gone
  - name: cluster.x-k8s.io/machineset
    handler: Cluster API's MachineSet controller
    waitsFor: its Machines to go
    waitsOn: [{by: dependent, kind: Machine}]
    leaks: its owner may go before these machines have
  - name: machine.cluster.x-k8s.io
    handler: Cluster API's machine controller
    waitsFor: its hooks, the drain of its node and the detachment of its volumes, and then its infrastructure and bootstrap objects to go
    leaks: the machine may keep running
  - name: kubeadm.controlplane.cluster.x-k8s.io
    handler: Cluster API's kubeadm control plane controller
    waitsFor: the cluster's workers and then its own machines to go
    leaks: machines and etcd members may be left behind
  - name: karpenter.sh/termination
    handler: Karpenter
    accounts: ["system:serviceaccount:*:karpenter"]
    waitsFor: the node to be drained, its volumes to be detached and its instance to be terminated
    waitsOn: [{by: drain, of: Node}, {by: reference, of: NodeClaim, kind: Node}]
    leaks: the instance may keep running
  - name: karpenter.k8s.aws/termination
    handler: Karpenter
    accounts: ["system:serviceaccount:*:karpenter"]
    waitsFor: every NodeClaim of the class to go
    waitsOn: [{by: referrer, kind: NodeClaim}]
    leaks: instance profiles and launch templates are left behind
  - name: ingress.k8s.aws/resources
    handler: the AWS Load Balancer Controller
    waitsFor: the cleanup of its AWS resources
    leaks: security groups are left behind, and load balancers and target groups may be too
  - name: group.ingress.k8s.aws/*
    handler: the AWS Load Balancer Controller
    waitsFor: the cleanup of its AWS resources
    leaks: security groups are left behind, and load balancers and target groups may be too
  - name: service.k8s.aws/resources
    handler: the AWS Load Balancer Controller
    waitsFor: the cleanup of its AWS resources
    leaks: security groups are left behind, and load balancers and target groups may be too
  - name: elbv2.k8s.aws/resources
    handler: the AWS Load Balancer Controller
    waitsFor: its targets and security group rules to be removed
    waitsOn: []
    leaks: targets and security group rules may be left behind
  - name: finalizers.*.services.k8s.aws*
    handler: the AWS Controllers for Kubernetes controller of that service
    waitsFor: the AWS resource to be deleted, unless its deletion policy retains it
    leaks: the AWS resource may be left behind
  - name: cnrm.cloud.google.com/finalizer
    handler: Config Connector
    waitsFor: the Google Cloud resource to be deleted (probably)
    leaks: the Google Cloud resource may be left behind
  - name: cnrm.cloud.google.com/deletion-defender
    handler: Config Connector's deletion defender
    waitsFor: a decision on whether to abandon the cloud resource (probably)
    leaks: an uninstall may delete the Google Cloud resource
  - name: serviceoperator.azure.com/finalizer
    handler: Azure Service Operator
    waitsFor: the Azure resource to be deleted (probably)
    leaks: the Azure resource may be left behind
  - name: kubevirt.io/virtualMachineControllerFinalize
    handler: KubeVirt
    waitsFor: the guest to stop (probably)
    leaks: the guest may keep running
  - name: kubevirt.io/foregroundDeleteVirtualMachine
    handler: KubeVirt
    waitsFor: the guest and its launcher pod to stop (probably)
    leaks: the guest may keep running

  # Storage and backup
  - name: "*.ceph.rook.io"
    handler: the Rook operator
    waitsFor: its dependents and their data to go
    leaks: pools or disks may be left behind, or daemons removed while in use
  - name: ceph.rook.io/disaster-protection
    handler: the Rook operator
    waitsFor: the Ceph cluster to be deleted (probably)
    leaks: the Ceph cluster may lose its identity
  - name: objectbucket.io/finalizer
    handler: the bucket provisioner
    waitsFor: the bucket's removal
    leaks: the bucket and its user may be left behind
  - name: longhorn.io
    handler: the Longhorn manager
    waitsFor: its engine and replicas to be torn down (probably)
    leaks: replica data may be left on the nodes
  - name: restores.velero.io/external-resources-finalizer
    handler: Velero
    waitsFor: the restore's stored files to be removed
    waitsOn: []
    leaks: files may be left in the object store
  - name: velero.io/data-upload-download-finalizer
    handler: Velero
    waitsFor: the transfer to be cancelled
    leaks: temporary pods and claims may be left behind

  # Databases and queues
  - name: cnpg.io/deleteDatabase
    handler: CloudNativePG's instance manager or, once the Cluster has gone, its operator
    waitsFor: the database to be dropped, if its reclaim policy is delete
    waitsOn: []
    leaks: the database may stay in PostgreSQL
  - name: cnpg.io/deletePublication
    handler: CloudNativePG
    waitsFor: the publication's reclaim policy to be applied (probably)
    leaks: the publication may stay in PostgreSQL
  - name: cnpg.io/deleteSubscription
    handler: CloudNativePG
    waitsFor: the subscription's reclaim policy to be applied (probably)
    leaks: the subscription and its replication slot may be left behind
  - name: cnpg.io/cleanupPlugin
    handler: the CloudNativePG operator in the Service's namespace
    waitsFor: the operator to forget the plugin
    waitsOn: []
    leaks: a running operator may keep the plugin registered until it restarts
  - name: percona.com/delete-pvc
    handler: the Percona PostgreSQL operator
    waitsFor: the deletes of the cluster's claims and its users' Secrets to be accepted
    waitsOn: []
    leaks: those claims and Secrets are left behind
  - name: percona.com/delete-ssl
    handler: the Percona operator for this kind of cluster
    waitsFor: the deletes of the cluster's TLS Secrets, and for XtraDB its Issuers and Certificates, to be accepted
    waitsOn: []
    leaks: those objects may be left behind
  - name: percona.com/delete-backups
    handler: the Percona PostgreSQL operator
    waitsFor: pgBackRest to erase the backups, which needs a running database pod
    waitsOn: []
    leaks: the backups stay in their repositories
  - name: internal.percona.com/stop-watchers
    handler: the Percona PostgreSQL operator
    waitsFor: percona.com/delete-pvc and percona.com/delete-ssl to finish, and then the operator to stop watching the cluster
    waitsOn: []
    leaks: the operator may watch for the cluster until it restarts
  - name: postgres-operator.crunchydata.com/finalizer
    handler: the Crunchy or Percona PostgreSQL operator
    waitsFor: the cluster's instances to stop, and Patroni's objects to be deleted
    leaks: coordination objects may be left behind
  - name: cluster.kubeblocks.io/finalizer
    handler: KubeBlocks
    waitsFor: a Cluster's components and then its other objects to go, which never begins while terminationPolicy is DoNotTerminate
    waitsOn: [{by: dependent, of: Cluster, kind: Component}]
    leaks: workloads and claims may be left behind
  - name: component.kubeblocks.io/finalizer
    handler: KubeBlocks
    waitsFor: a Component's workloads and then its other objects to go
    waitsOn: [{by: dependent, of: Component, kind: InstanceSet}]
    leaks: workloads and claims may be left behind
  - name: finalizer.clickhouseinstallation.altinity.com
    handler: the ClickHouse operator
    waitsFor: its hosts to be torn down (probably)
    leaks: claims and replica metadata may be left behind
  - name: strimzi.io/topic-operator
    handler: Strimzi's topic operator
    waitsFor: the topic's deletion in Kafka
    leaks: the topic stays in Kafka
  - name: deletion.finalizers.rabbitmqclusters.rabbitmq.com
    handler: the RabbitMQ cluster operator
    waitsFor: its pods to be labelled so that they skip their stop checks
    leaks: pods may linger in their stop hook

  # Certificates, secrets and networking
  - name: acme.cert-manager.io/finalizer
    handler: cert-manager
    waitsFor: the challenge's solver to be cleaned up
    leaks: DNS records or solver objects may be left behind
  - name: finalizer.acme.cert-manager.io
    handler: an older release of cert-manager
    waitsFor: the challenge's solver to be cleaned up
    leaks: DNS records or solver objects may be left behind
  - name: externalsecrets.external-secrets.io/externalsecret-cleanup
    handler: External Secrets Operator
    waitsFor: the delete of the Secret that it owns to be accepted, if its deletionPolicy is Delete
    waitsOn: []
    leaks: a Secret may be left in the cluster
  - name: pushsecret.externalsecrets.io/finalizer
    handler: External Secrets Operator
    waitsFor: the secrets that it pushed to be removed (probably)
    leaks: a secret may be left with the provider
  - name: tigera.io/cni-protector
    handler: the Tigera operator
    waitsFor: the network plugin to be no longer needed (probably)
    leaks: pods may fail to tear down their network
  - name: "*.knative.dev"
    handler: a Knative reconciler (probably)
    waitsFor: its routing or data plane to be cleaned up (probably)
    leaks: routes or topics may be left behind

  # Scaling, batch and monitoring
  - name: finalizer.keda.sh
    handler: KEDA
    accounts: ["system:serviceaccount:*:keda-operator"]
    waitsFor: its scale loop to stop and, if so configured, the replica count to be restored
    waitsOn: []
    leaks: the workload may stay at its current scale
  - name: kueue.x-k8s.io/resource-in-use
    handler: Kueue
    waitsFor: every use of it to end, such as a ClusterQueue's admitted workloads or a ResourceFlavor's ClusterQueues
    waitsOn:
      - {by: referrer, of: ClusterQueue, kind: Workload, field: status.admission.clusterQueue}
      - {by: referrer, of: ResourceFlavor, kind: ClusterQueue}
      - {by: referrer, of: AdmissionCheck, kind: ClusterQueue}
      - {by: referrer, of: Topology, kind: ResourceFlavor}
    leaks: quota may be counted wrongly
  - name: ray.io/gcs-ft-redis-cleanup-finalizer
    handler: the KubeRay operator
    waitsFor: its Redis cleanup Job to finish
    leaks: the cluster's data may be left in Redis
  - name: monitoring.coreos.com/status-cleanup
    handler: the Prometheus operator
    waitsFor: its entries in other objects' status to be removed
    waitsOn: []
    leaks: stale status entries may be left behind
  - name: apps.victoriametrics.com/finalizer
    handler: the VictoriaMetrics operator
    waitsFor: its children to be cleaned up (probably)
    leaks: child objects may be left behind

  # Frameworks, whose finalizers do not say which operator uses them
  - name: wrangler.cattle.io/*
    handler: the Rancher or Harvester handler that it names
    waitsFor: that handler's cleanup
    leaks: whatever the handler cleans up may be left behind
  - name: controller.cattle.io/*
    handler: the Rancher handler that it names
    waitsFor: that handler's cleanup
    leaks: whatever the handler cleans up may be left behind
  - name: kopf.zalando.org/KopfFinalizerMarker
    handler: an operator built on Kopf
    waitsFor: that operator's delete handlers to finish
    leaks: whatever those handlers clean up may be left behind
