# Finalizers of Kubernetes and its SIG components. docs/finalizers.md describes the fields.
# "May" and "probably" mark what has not been checked against the handler's behaviour.
finalizers:
  # kube-controller-manager and the API server
  - name: kubernetes
    handler: the namespace controller
    platform: true
    accounts: [system:serviceaccount:kube-system:namespace-controller, system:kube-controller-manager]
    waitsFor: every API group to answer discovery, and everything in the Namespace to go
    leaks: its objects stay in etcd without a Namespace
  - name: foregroundDeletion
    handler: the garbage collector
    platform: true
    accounts: [system:serviceaccount:kube-system:generic-garbage-collector, system:kube-controller-manager]
    waitsFor: the dependents that block their owner's deletion
    leaks: the owner may go before its dependents, which should still be collected
  - name: orphan
    handler: the garbage collector
    platform: true
    accounts: [system:serviceaccount:kube-system:generic-garbage-collector, system:kube-controller-manager]
    waitsFor: the owner references on its dependents to be cleared
    leaks: dependents that were meant to survive may be deleted
  - name: customresourcecleanup.apiextensions.k8s.io
    handler: the API server
    platform: true
    accounts: [system:apiserver]
    waitsFor: every instance of the CRD to go
    leaks: instances may stay in etcd and come back when the CRD is installed again
  - name: kubernetes.io/pvc-protection
    handler: the claim protection controller
    platform: true
    accounts: [system:serviceaccount:kube-system:pvc-protection-controller, system:kube-controller-manager]
    waitsFor: every scheduled pod that uses the claim to go
    leaks: the volume may be reclaimed while a pod uses it
  - name: kubernetes.io/pv-protection
    handler: the volume protection controller
    platform: true
    accounts: [system:serviceaccount:kube-system:pv-protection-controller, system:kube-controller-manager]
    waitsFor: the volume to be released by its claim
    leaks: the claim may become Lost, and the disk may be left behind
  - name: kubernetes.io/pv-controller
    handler: the persistent volume controller
    platform: true
    accounts: [system:serviceaccount:kube-system:persistent-volume-binder, system:kube-controller-manager]
    waitsFor: the disk's deletion by an in-tree volume plugin (probably)
    leaks: the disk may be left behind
  - name: kubernetes.io/vac-protection
    handler: the VolumeAttributesClass protection controller
    platform: true
    accounts: [system:serviceaccount:kube-system:volumeattributesclass-protection-controller, system:kube-controller-manager]
    waitsFor: every volume and claim to stop using the class
    leaks: volumes and claims may refer to a class that is gone
  - name: batch.kubernetes.io/job-tracking
    handler: the Job controller
    platform: true
    accounts: [system:serviceaccount:kube-system:job-controller, system:kube-controller-manager]
    waitsFor: the pod to be counted in its Job's status
    leaks: the Job may miscount or run the pod's work again
  - name: networking.k8s.io/service-cidr-finalizer
    handler: the ServiceCIDR controller
    platform: true
    accounts: [system:serviceaccount:kube-system:service-cidrs-controller, system:kube-controller-manager]
    waitsFor: its addresses to fall out of use (probably)
    leaks: Services may keep addresses that are in no range
  - name: resource.kubernetes.io/delete-protection
    handler: the ResourceClaim controller
    platform: true
    accounts: [system:serviceaccount:kube-system:resource-claim-controller, system:kube-controller-manager]
    waitsFor: its devices to be deallocated (probably)
    leaks: a device may be given to two claims

  # Components that are installed separately
  - name: service.kubernetes.io/load-balancer-cleanup
    handler: the cloud controller manager
    waitsFor: the cloud load balancer's deletion
    waitsOn: []
    leaks: the load balancer is left behind, and its address and firewall rules may be too
  - name: external-provisioner.volume.kubernetes.io/finalizer
    handler: the CSI driver's provisioner
    waitsFor: the disk's deletion by the storage backend (probably)
    waitsOn: [{by: reference, field: spec.claimRef}]
    leaks: the disk may be left behind
  - name: external-attacher/*
    handler: the CSI driver's attacher
    waitsFor: the volume to be detached from its node
    waitsOn: [{by: referrer, of: PersistentVolume, kind: VolumeAttachment}]
    leaks: the disk may stay attached to the node
  - name: snapshot.storage.kubernetes.io/pvc-as-source-protection
    handler: the snapshot controller
    waitsFor: a snapshot of the claim to finish
    leaks: the snapshot may fail
  - name: snapshot.storage.kubernetes.io/volumesnapshot-as-source-protection
    handler: the snapshot controller
    waitsFor: a restore from the snapshot to finish
    leaks: the restore may fail
  - name: provisioner.storage.kubernetes.io/volumesnapshot-as-source-protection
    handler: the CSI driver's provisioner
    waitsFor: the volumes that are being made from the snapshot to be provisioned
    leaks: the restore may fail, and a half-made disk may be left behind
  - name: provisioner.storage.kubernetes.io/cloning-protection
    handler: the CSI driver's provisioner
    waitsFor: the clones of the claim to be provisioned
    leaks: the cloning may fail
  - name: snapshot.storage.kubernetes.io/volumesnapshot-bound-protection
    handler: the snapshot controller
    waitsFor: its VolumeSnapshotContent to go, if that has the deletion policy Delete
    leaks: the snapshot may be left in the storage backend
  - name: snapshot.storage.kubernetes.io/volumesnapshot-in-group-protection
    handler: the snapshot controller
    waitsFor: its VolumeGroupSnapshot to be deleted
    leaks: the group snapshot loses a member
  - name: snapshot.storage.kubernetes.io/volumesnapshotcontent-bound-protection
    handler: the CSI driver's snapshotter
    waitsFor: the snapshot's deletion by the storage backend (probably)
    leaks: the snapshot may be left in the storage backend
  - name: gateway-exists-finalizer.gateway.networking.k8s.io
    handler: the class's Gateway controller
    waitsFor: every Gateway of the class to go (probably)
    waitsOn: [{by: referrer, kind: Gateway}]
    leaks: its Gateways may be left unmanaged
