//! Makes a manifest of a recorded state, by taking out what the server and controllers put in.

use serde_json::{Map, Value, json};

use crate::case::Case;
use crate::lives::Life;

/// What controllers note about one life, and kubectl's copy of an earlier state.
const ANNOTATIONS: [&str; 12] = [
    "batch.kubernetes.io/job-tracking",
    "control-plane.alpha.kubernetes.io/leader",
    "deployment.kubernetes.io/revision",
    "deprecated.daemonset.template.generation",
    "endpoints.kubernetes.io/last-change-trigger-time",
    "kubectl.kubernetes.io/last-applied-configuration",
    "kubernetes.io/service-account.uid",
    "pv.kubernetes.io/bind-completed",
    "pv.kubernetes.io/bound-by-controller",
    "volume.beta.kubernetes.io/storage-provisioner",
    "volume.kubernetes.io/selected-node",
    "volume.kubernetes.io/storage-provisioner",
];

const JOB_LABELS: [&str; 2] = ["controller-uid", "batch.kubernetes.io/controller-uid"];

pub struct Manifest {
    pub body: Value,
    /// What a reader would miss.
    pub dropped: Vec<String>,
}

/// Takes out the field at a JSON Pointer.
pub fn remove(body: &mut Value, pointer: &str) -> Option<Value> {
    let (parent, field) = pointer.rsplit_once('/')?;
    body.pointer_mut(parent)?.as_object_mut()?.shift_remove(&field.replace("~1", "/"))
}

fn remove_keys(body: &mut Value, pointer: &str, keys: &[&str]) {
    if let Some(map) = body.pointer_mut(pointer).and_then(Value::as_object_mut) {
        map.retain(|key, _| !keys.contains(&key.as_str()));
    }
}

fn items<'a>(body: &'a mut Value, pointer: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    body.pointer_mut(pointer).and_then(Value::as_array_mut).into_iter().flatten()
}

fn retain(body: &mut Value, pointer: &str, keeps: impl Fn(&Value) -> bool) {
    if let Some(list) = body.pointer_mut(pointer).and_then(Value::as_array_mut) {
        list.retain(keeps);
    }
}

pub fn manifest(case: &Case, life: &Life, state: &Value) -> Manifest {
    let old = &state["metadata"];
    let listed = |field: &str| old[field].as_array().into_iter().flatten();
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    // The garbage collector deletes an object whose owners' UIDs are all gone.
    let is_live = |owner: &&Value| {
        let owner = case.lives.life(&text(&owner["uid"])).filter(|it| it.asked.is_none());
        owner.is_some_and(|it| it.key.namespace.is_empty() || it.key.namespace == life.key.namespace)
    };
    let (owners, stale): (Vec<_>, Vec<_>) = listed("ownerReferences").partition(is_live);
    let finalizers = listed("finalizers").map(text).filter(|name| !case.catalogue.is_platform(name));
    let mut dropped: Vec<_> = finalizers.map(|name| format!("finalizer {name}")).collect();
    dropped.extend(stale.iter().map(|it| format!("owner {}/{}", text(&it["kind"]), text(&it["name"]))));

    let mut body = json!({
        "apiVersion": life.object.api_version,
        "kind": life.object.kind,
        "metadata": {
            "name": life.key.name,
            "namespace": life.object.namespace,
            "labels": old["labels"],
            "annotations": old["annotations"],
            "ownerReferences": owners,
        },
    });
    let is_own = |field: &String| !["apiVersion", "kind", "metadata", "status"].contains(&field.as_str());
    for (field, value) in state.as_object().into_iter().flatten().filter(|(field, _)| is_own(field)) {
        body[field] = value.clone();
    }
    remove_keys(&mut body, "/metadata/annotations", &ANNOTATIONS);
    dropped.extend(unbind(life, &mut body, &old["managedFields"].to_string()));
    let is_empty = |it: &Value| it.is_null() || *it == json!({}) || *it == json!([]);
    body["metadata"]
        .as_object_mut()
        .into_iter()
        .for_each(|fields: &mut Map<_, _>| fields.retain(|_, it| !is_empty(it)));
    Manifest { body, dropped }
}

/// Takes out what was allocated to one life of a built-in kind. `managed` is its `managedFields`.
fn unbind(life: &Life, body: &mut Value, managed: &str) -> Vec<String> {
    let was_chosen = |field: &str| managed.contains(&format!("\"f:{field}\""));
    let told = |what: &str, value: Value| {
        format!("{what} {}", value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    };
    let mut dropped = Vec::new();
    match life.key.resource.to_string().as_str() {
        "namespaces" => drop(remove(body, "/spec")),
        "services" => {
            if body["spec"]["clusterIP"] != "None" && !was_chosen("clusterIP") {
                remove(body, "/spec/clusterIPs");
                dropped.extend(remove(body, "/spec/clusterIP").map(|it| told("cluster IP", it)));
            }
            if !was_chosen("healthCheckNodePort") {
                remove(body, "/spec/healthCheckNodePort");
            }
            let ports = items(body, "/spec/ports").filter(|_| !was_chosen("nodePort"));
            dropped
                .extend(ports.filter_map(|port| remove(port, "/nodePort")).map(|it| told("node port", it)));
        }
        "pods" => {
            if !was_chosen("nodeName") {
                dropped.extend(remove(body, "/spec/nodeName").map(|it| told("node", it)));
            }
            remove_keys(body, "/spec", &["priority", "preemptionPolicy", "overhead", "ephemeralContainers"]);
            let is_own =
                |it: &Value| !it["name"].as_str().is_some_and(|name| name.starts_with("kube-api-access-"));
            retain(body, "/spec/volumes", is_own);
            for list in ["/spec/containers", "/spec/initContainers"] {
                items(body, list).for_each(|container| retain(container, "/volumeMounts", is_own));
            }
        }
        "jobs.batch" if body["spec"]["manualSelector"] != true => {
            remove(body, "/spec/selector");
            remove_keys(body, "/metadata/labels", &JOB_LABELS);
            remove_keys(body, "/spec/template/metadata/labels", &JOB_LABELS);
        }
        "persistentvolumes" => remove_keys(body, "/spec/claimRef", &["uid", "resourceVersion"]),
        "nodes" => remove_keys(body, "/spec", &["podCIDR", "podCIDRs"]),
        "statefulsets.apps" => {
            items(body, "/spec/volumeClaimTemplates").for_each(|template| drop(remove(template, "/status")));
        }
        // The server makes a token anew.
        "secrets" if body["type"] == "kubernetes.io/service-account-token" => drop(remove(body, "/data")),
        "clusterroles.rbac.authorization.k8s.io" if body["aggregationRule"].is_object() => {
            drop(remove(body, "/rules"))
        }
        _ => {}
    }
    dropped
}
