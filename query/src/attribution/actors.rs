//! From a request to the pod, workload and image behind it.

use std::rc::Rc;

use kinquest_model::answer::Actor;
use kinquest_model::{GroupResource, LifeFilter, Link, ObjectKey, Ref, Request, Span, Time, service_account};
use serde_json::Value;

use crate::lives::{Life, Lives, Ties};
use crate::record::Chronicle;

pub const CREDENTIAL_ID: &str = "authentication.kubernetes.io/credential-id";

pub struct Actors {
    pub record: Rc<Chronicle>,
    pub lives: Rc<Lives>,
    pub ties: Rc<Ties>,
}

impl Actors {
    pub fn of(&self, request: &Request) -> Actor {
        let user = request.actor();
        let text = |text: &str| Some(text.to_owned()).filter(|text| !text.is_empty());
        let (pod, life) = self.pod_behind(request).unzip();
        let life = life.flatten();
        Actor {
            user: user.username.clone(),
            impersonated_by: request.impersonated.as_ref().map(|_| request.user.username.clone()),
            user_agent: text(&request.user_agent),
            source_ips: request.source_ips.clone(),
            pod,
            workload: life.as_ref().and_then(|pod| self.ties.topmost_owner(pod, request.received)),
            image: life.as_ref().and_then(|pod| main_image(pod.body(), &pod.body()["spec"])),
            principal: request.user.extra_value("arn").filter(|arn| *arn != user.username).and_then(text),
            credential_id: request.user.extra_value(CREDENTIAL_ID).and_then(text),
        }
    }

    /// The caller's pod, which need not have been recorded if its token names it.
    fn pod_behind(&self, request: &Request) -> Option<(Ref, Option<Rc<Life>>)> {
        let caller = &request.user;
        let (namespace, _) = service_account(&caller.username)?;
        if let Some(name) = caller.extra_value("authentication.kubernetes.io/pod-name") {
            let uid = caller.extra_value("authentication.kubernetes.io/pod-uid").unwrap_or_default();
            let key = ObjectKey::new(GroupResource::named("pods"), namespace, name);
            return Some((self.record.kinds().reference(&key, uid), self.lives.life(uid)));
        }
        let (at, running) =
            (request.received, self.running_as(&caller.username, Span::instant(request.received)));
        // The last address is the connection's. Earlier ones come from headers, as a proxy sets them.
        let holders = |address: &String| {
            let holds =
                |pod: &&Rc<Life>| pod.is("pods") && pod.exists_at(at) && self.has_address(pod, address, at);
            Some(running.iter().filter(holds).collect::<Vec<_>>()).filter(|pods| !pods.is_empty())
        };
        match request.source_ips.iter().rev().find_map(holders)?[..] {
            [pod] => Some((pod.object.clone(), Some(pod.clone()))),
            _ => None,
        }
    }

    /// A pod that has finished has given its address up, and one on the host's network shares its node's.
    fn has_address(&self, pod: &Life, address: &str, at: Time) -> bool {
        let holds = |body: &Value| {
            let all = body["status"]["podIPs"].as_array().into_iter().flatten().map(|entry| &entry["ip"]);
            all.chain([&body["status"]["podIP"]]).any(|held| held == address)
        };
        let then = self.lives.body_at(pod, at);
        let has_finished = matches!(then["status"]["phase"].as_str(), Some("Succeeded" | "Failed"));
        (holds(pod.body()) || holds(&then)) && !has_finished && then["spec"]["hostNetwork"] != true
    }

    /// The pods that run as a service account in a span, and the workloads whose templates do.
    pub fn running_as(&self, user: &str, span: Span) -> Vec<Rc<Life>> {
        let Some((namespace, name)) = service_account(user) else { return Vec::new() };
        let link = Link::Reference { namespace: namespace.to_owned(), name: name.to_owned() };
        let mut lives = self.lives.matching(LifeFilter {
            link: Some(link),
            alive: Some(span),
            limit: Some(200),
            ..Default::default()
        });
        lives.retain(|life| {
            let runs_as = |it: &kinquest_model::Reference| {
                it.field.ends_with("spec.serviceAccountName") && it.name == name
            };
            life.key.namespace == namespace && life.shape().references.iter().any(runs_as)
        });
        lives
    }
}

/// The image of the container that kubectl would pick, or of an operator's `manager` beside its proxy.
fn main_image(pod: &Value, spec: &Value) -> Option<String> {
    let containers = spec["containers"].as_array()?;
    let default = pod["metadata"]["annotations"]["kubectl.kubernetes.io/default-container"].as_str();
    let named = |name: &str| containers.iter().find(|container| container["name"] == name);
    let main = default.and_then(named).or_else(|| named("manager")).or(containers.first())?;
    main["image"].as_str().map(str::to_owned)
}

/// The image that a workload's pods run.
pub fn template_image(workload: &Value) -> Option<String> {
    let template = &workload["spec"]["template"];
    main_image(template, &template["spec"])
}
