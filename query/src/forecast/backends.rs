//! Webhooks, APIServices and Ingresses whose Service would no longer answer.

use std::rc::Rc;

use kinquest_model::answer::Statement;
use kinquest_model::say;
use serde_json::Value;

use super::remaking::remaker;
use super::sweep::Sweep;
use crate::lives::Life;
use crate::record::DEFINITIONS;
use crate::selector::Selector;
use crate::waits::API_SERVICES;

const WEBHOOKS: [&str; 2] = [
    "mutatingwebhookconfigurations.admissionregistration.k8s.io",
    "validatingwebhookconfigurations.admissionregistration.k8s.io",
];

pub struct Outage {
    /// What calls the Service.
    pub caller: Rc<Life>,
    /// The entry of a webhook configuration; otherwise null.
    pub webhook: Value,
    /// The Service, or a pod behind it.
    pub lost: Rc<Life>,
    pub statement: Statement,
}

/// Also those whose Service has already gone.
pub fn outages(sweep: &Sweep) -> Vec<Outage> {
    let mut found = Vec::new();
    let takes_a_server = sweep.doomed.iter().any(|it| it.fate.life.is("services") || it.fate.life.is("pods"));
    let others =
        [API_SERVICES, DEFINITIONS, "ingresses.networking.k8s.io"].into_iter().filter(|_| takes_a_server);
    for resource in WEBHOOKS.into_iter().chain(others) {
        for caller in sweep.case.lives.existing(resource, None, sweep.at) {
            for (service, webhook) in called_by(&caller) {
                let namespace = service["namespace"].as_str().unwrap_or(&caller.key.namespace);
                let failure = service["name"].as_str().and_then(|name| failure(sweep, namespace, name));
                found.extend(failure.map(|(lost, statement)| Outage {
                    caller: caller.clone(),
                    webhook: webhook.clone(),
                    lost,
                    statement,
                }));
            }
        }
    }
    found
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Each Service that a life calls, with the webhook that does so.
fn called_by(life: &Life) -> Vec<(&Value, &Value)> {
    let spec = &life.body()["spec"];
    let paths =
        items(&spec["rules"]).flat_map(|rule| items(&rule["http"]["paths"])).map(|path| &path["backend"]);
    let callers = [spec, &spec["conversion"]["webhook"]["clientConfig"], &spec["defaultBackend"]];
    let plain = callers.into_iter().chain(paths).map(|it| (&it["service"], &Value::Null));
    items(&life.body()["webhooks"]).map(|it| (&it["clientConfig"]["service"], it)).chain(plain).collect()
}

fn failure(sweep: &Sweep, namespace: &str, name: &str) -> Option<(Rc<Life>, Statement)> {
    let (case, at) = (sweep.case, sweep.at);
    let service = case.lives.named("services", namespace, name, at)?;
    if !service.exists_at(at) {
        return Some((service.clone(), say!("its {} is gone", &service.object)));
    } else if sweep.takes(&service) {
        return Some((service.clone(), say!("its {} goes", &service.object)));
    }
    sweep.doomed.iter().find(|it| it.fate.life.is("pods") && it.fate.life.key.namespace == namespace)?;
    let selector =
        Selector::of_object(&serde_json::json!({"matchLabels": service.body()["spec"]["selector"]}))?;
    let mut pods = case.lives.existing("pods", Some(namespace), at);
    pods.retain(|pod| !selector.is_empty() && selector.matches(&pod.shape_at(at).labels));
    let is_lost =
        |pod: &Rc<Life>| sweep.takes(pod) && remaker(case, pod, at, &|it| !sweep.takes(it)).is_none();
    let pod = pods.first().filter(|_| pods.iter().all(is_lost))?;
    Some((pod.clone(), say!("every pod behind its {} goes", &service.object)))
}

impl Outage {
    /// Whether it is a webhook that fails closed.
    pub fn refuses(&self) -> bool {
        self.webhook.is_object() && self.webhook["failurePolicy"] != "Ignore"
    }

    /// Whether it would refuse an operation on a life, such as the `UPDATE` that removes a finalizer.
    pub fn refuses_to(&self, sweep: &Sweep, operation: &str, life: &Life) -> bool {
        let has = |list: &Value, wanted: &str| items(list).any(|it| it == "*" || it == "*/*" || it == wanted);
        let fits = |rule: &Value| {
            has(&rule["operations"], operation)
                && has(&rule["apiGroups"], &life.key.resource.group)
                && has(&rule["resources"], &life.key.resource.resource)
        };
        let selects = |field: &str, life: &Life| {
            Selector::of_object(&self.webhook[field]).is_none_or(|it| it.matches(&life.shape().labels))
        };
        let namespace = || sweep.case.lives.named("namespaces", "", &life.key.namespace, sweep.at);
        self.refuses()
            && items(&self.webhook["rules"]).any(fits)
            && selects("objectSelector", life)
            && namespace().is_none_or(|it| selects("namespaceSelector", &it))
    }
}
