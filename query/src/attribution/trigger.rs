//! Why Kubernetes itself deleted something.

use std::rc::Rc;
use std::time::Duration;

use kinquest_model::answer::{Via, short_user};
use kinquest_model::{Pick, Span, Time};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::authors::{Authors, Edit};
use super::deletions::Deletions;
use super::infer::{Inference, disruption};
use crate::lives::{Life, Lives, Ties};
use crate::record::{Chronicle, Reading, SECOND};
use crate::wording::{clock, listed};

#[derive(Deserialize)]
struct Workload<'a> {
    #[serde(borrow)]
    spec: Wishes<'a>,
}

/// The template stays text, since `check` reads these for every pod that was ever replaced.
#[derive(Deserialize)]
struct Wishes<'a> {
    replicas: Option<i64>,
    #[serde(borrow)]
    template: Option<&'a RawValue>,
}

impl Wishes<'_> {
    /// A dump spells the same template differently from the watch.
    fn has_template_of(&self, other: &Wishes<'_>) -> bool {
        let (own, other) = (self.template.map(RawValue::get), other.template.map(RawValue::get));
        let parsed = |text: Option<&str>| serde_json::from_str::<Value>(text?).ok();
        own == other || parsed(own) == parsed(other)
    }
}

pub struct Triggers {
    pub record: Rc<Chronicle>,
    pub lives: Rc<Lives>,
    pub ties: Rc<Ties>,
    pub authors: Rc<Authors>,
    pub inference: Rc<Inference>,
    pub deletions: Rc<Deletions>,
}

impl Triggers {
    /// A clause such as "it was preempted…", where the platform deleted the object for a reason of its own.
    pub fn of(&self, life: &Life) -> Option<String> {
        let attribution = self.deletions.of(life).filter(|it| !it.is_cascade())?;
        let at = attribution.at;
        let disruption = disruption(life);
        let says = disruption.as_ref().map(|(_, message)| format!(" ({message})")).unwrap_or_default();
        let node = life.node_name().unwrap_or("its node");
        let part = attribution.request.as_ref().map(|request| request.platform_part());
        let owner = self.ties.controller(life, at);
        let by_event = || part.is_none() && self.inference.deletion_event(life).is_some();
        Some(match (part.flatten(), disruption.as_ref().map(|(reason, _)| reason.as_str())) {
            _ if attribution.via == Via::Eviction => match self.is_cordoned(life, at) {
                true => format!("it was evicted while Node/{node} was cordoned, as in a drain"),
                false => "it was evicted through the Eviction API".to_owned(),
            },
            _ if part == Some(None) => return None,
            (Some("kube-scheduler"), _) | (_, Some("PreemptionByScheduler")) => {
                format!("the scheduler preempted it for a pod of higher priority{says}")
            }
            (Some("pod-garbage-collector"), _) | (_, Some("DeletionByPodGC")) => {
                match life.body()["status"]["phase"].as_str() {
                    Some("Succeeded" | "Failed") if disruption.is_none() => {
                        "it had finished, and the pod garbage collector keeps only so many".to_owned()
                    }
                    _ => format!(
                        "the pod garbage collector removed it because Node/{node} is gone or out of service"
                    ),
                }
            }
            (Some("node-controller" | "taint-eviction-controller"), _)
            | (_, Some("DeletionByTaintManager"))
                if life.is("pods") =>
            {
                format!("it does not tolerate {} on Node/{node}", self.evicting_taints(life, at))
            }
            (Some("ttl-after-finished-controller"), _) => {
                match &life.body()["spec"]["ttlSecondsAfterFinished"] {
                    Value::Number(seconds) => {
                        format!("it had finished, and its ttlSecondsAfterFinished of {seconds} ran out")
                    }
                    _ => "it had finished, and its ttlSecondsAfterFinished ran out".to_owned(),
                }
            }
            (Some("cronjob-controller"), _) => {
                "its CronJob replaced it or keeps only so many finished Jobs".to_owned()
            }
            (Some("deployment-controller"), _) => {
                "its Deployment keeps only so many old ReplicaSets (revisionHistoryLimit)".to_owned()
            }
            (Some("job-controller"), _) => {
                "its Job had finished, was suspended, or had more pods than its parallelism".to_owned()
            }
            (Some("persistent-volume-binder"), _) => {
                "its claim was gone, and its reclaim policy is Delete".to_owned()
            }
            (
                Some(
                    "replicaset-controller"
                    | "replication-controller"
                    | "statefulset-controller"
                    | "daemon-set-controller",
                ),
                _,
            ) => self.workload_change(life, owner.as_deref(), at),
            (None, _) if by_event() => self.workload_change(life, owner.as_deref(), at),
            _ => return None,
        })
    }

    fn workload_change(&self, life: &Life, owner: Option<&Life>, at: Time) -> String {
        let Some(owner) = owner.filter(|_| life.is("pods")) else {
            return "its controller no longer wanted it".to_owned();
        };
        let recent = self.record.revisions(
            &owner.id,
            Pick::Within { span: Span::new(at - Duration::from_secs(600), at + SECOND / 10), limit: 12 },
        );
        let wishes: Vec<_> = recent
            .iter()
            .filter_map(|it| {
                Some((it, serde_json::from_str::<Workload>(it.body.as_ref()?.text()).ok()?.spec))
            })
            .collect();
        let latest = wishes.windows(2).rev().find_map(|pair| {
            let ((_, old), (revision, new)) = (&pair[0], &pair[1]);
            match old.replicas.zip(new.replicas).filter(|(old, new)| new < old) {
                Some((old, new)) => Some((*revision, format!("was scaled down from {old} to {new}"))),
                None => (!new.has_template_of(old))
                    .then(|| (*revision, "is rolling out a new pod template".to_owned())),
            }
        });
        let Some((revision, change)) = latest else {
            return format!("{} was replacing it or scaling down", owner.label());
        };
        let maker = self.authors.maker(owner, revision, Edit::Other);
        let by = match (&maker, self.ties.controller(owner, at)) {
            (Some(maker), _) if maker.platform_part() != Some("deployment-controller") => {
                format!(" by {}", short_user(maker.username()))
            }
            (_, Some(deployment)) => format!(", following {}", deployment.label()),
            _ => String::new(),
        };
        format!("{} {change} at {}{by}", owner.label(), clock(revision.time))
    }

    fn node_spec(&self, pod: &Life, at: Time) -> Value {
        let node = pod.node_name().and_then(|name| self.lives.named("nodes", "", name, at));
        node.map(|node| self.lives.body_at(&node, at + SECOND / 10)["spec"].clone()).unwrap_or_default()
    }

    fn is_cordoned(&self, pod: &Life, at: Time) -> bool {
        self.node_spec(pod, at)["unschedulable"] == true
    }

    fn evicting_taints(&self, pod: &Life, at: Time) -> String {
        let spec = self.node_spec(pod, at);
        let taints =
            spec["taints"].as_array().into_iter().flatten().filter(|taint| taint["effect"] == "NoExecute");
        match listed(taints.filter_map(|taint| taint["key"].as_str())) {
            keys if keys.is_empty() => "a NoExecute taint".to_owned(),
            keys => format!("the NoExecute taint {keys}"),
        }
    }
}
