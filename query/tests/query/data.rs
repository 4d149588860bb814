//! What becomes of the data in a claim.

use kinquest_model::answer::Risk;
use kinquest_testkit::Object;
use kinquest_testkit::objects::object;
use serde_json::{Value, json};

use crate::evidence::*;
use crate::scene::*;

const CLAIM_PROTECTION: &str = "kubernetes.io/pvc-protection";
const PROTECTOR: &str = "system:serviceaccount:kube-system:pv-protection-controller";

fn bound(policy: &str, finalizers: &[&str]) -> (Scene, Value, Value) {
    let mut scene = Scene::new();
    let claim = scene
        .ns
        .claim("data")
        .with(json!({"spec": {"volumeName": "disk"}}))
        .with_finalizers(&[CLAIM_PROTECTION]);
    let claim = scene.create(PERSON, claim);
    let spec = json!({
        "claimRef": claim.reference().with(json!({"namespace": "shop"})),
        "persistentVolumeReclaimPolicy": policy,
        "csi": {"volumeHandle": "vol-1"},
    });
    let volume =
        object("v1", "PersistentVolume", "disk").with(json!({"spec": spec, "status": {"phase": "Bound"}}));
    let volume = scene
        .create(OPERATOR, volume.with_finalizers(&[&["kubernetes.io/pv-protection"], finalizers].concat()));
    scene.wait(5);
    (scene, claim, volume)
}

fn delete_claim(scene: &mut Scene, claim: &Value) {
    scene.delete(PERSON, claim);
    scene.set_finalizers(PROTECTOR, claim, &[]);
    scene.wait(1);
}

#[test]
fn a_retained_volume_keeps_its_data() {
    let (mut scene, claim, volume) = bound("Retain", &[]);
    delete_claim(&mut scene, &claim);
    scene.patch(PROTECTOR, &volume, json!({"status": {"phase": "Released"}}));
    assert_says(
        &scene.case(WatchAlone).verdict(&claim).data.unwrap(),
        &["is kept", "PersistentVolume/disk", "Retain", "Released"],
    );
}

#[test]
fn a_reclaimed_volume_points_to_a_snapshot_and_is_no_fault() {
    let (mut scene, claim, volume) = bound("Delete", &[]);
    let snapshot =
        json!({"spec": {"source": {"persistentVolumeClaimName": "data"}}, "status": {"readyToUse": true}});
    scene.create(
        PERSON,
        scene.ns.object("snapshot.storage.k8s.io/v1", "VolumeSnapshot", "nightly").with(snapshot),
    );
    delete_claim(&mut scene, &claim);
    scene.patch(PROTECTOR, &volume, json!({"status": {"phase": "Released"}}));
    scene.delete(OPERATOR, &volume);
    scene.set_finalizers(PROTECTOR, &volume, &[]);
    scene.wait(A_WHILE);
    assert_says(
        &scene.case(Full).verdict(&claim).data.unwrap(),
        &["was deleted with the disk vol-1", "VolumeSnapshot/nightly"],
    );
    scene.is_quiet();
}

#[test]
fn the_pod_that_keeps_a_deleted_claims_data_is_not_offered_for_deletion() {
    let (mut scene, claim, _) = bound("Delete", &[]);
    scene.create(PERSON, scene.pod("db", &["data"]));
    scene.delete(PERSON, &claim);
    scene.wait(A_WHILE);
    let finding = scene.fires("stalled-finalizer", &claim, &WITH_STATES);
    assert_says(&finding.next[0], &["to keep the data", "Retain"]);
    assert!(finding.next[1].starts_with("Pod/db is all that keeps the claim's data"), "{:?}", finding.next);
    assert_eq!((finding.steps[1].risk, &finding.steps[1].command), (Risk::Loss, &None));
}

#[test]
fn a_volume_that_goes_before_its_claim_leaks_its_disk_unless_its_provisioner_holds_it() {
    for held_by in [&[][..], &["external-provisioner.volume.kubernetes.io/finalizer"]] {
        let (mut scene, claim, volume) = bound("Delete", held_by);
        scene.delete(OTHER_PERSON, &volume);
        scene.wait(5);
        delete_claim(&mut scene, &claim);
        scene.set_finalizers(PROTECTOR, &volume, &[]);
        match held_by {
            [] => assert_says(
                &scene.fires("cleanup-skipped", &volume, &WITH_STATES).summary,
                &["vol-1", "before its claim"],
            ),
            _ => scene.never_fires("cleanup-skipped"),
        }
    }
}
