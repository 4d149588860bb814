//! Why Kubernetes itself deleted something.

use std::rc::Rc;
use std::time::Duration;

use kinquest_model::answer::{Fact, FieldChange, Mechanism, Via};
use kinquest_model::{Span, Time, say};
use serde_json::Value;

use super::deletions::Deletions;
use super::edits::fewer_replicas;
use super::infer::{Inference, disruption};
use super::motives::{Hop, Motive, Motives};
use super::telling::{deletion_deed, when_deleted};
use crate::lives::{Life, LifeId, Lives, Ties};
use crate::memo::Memo;
use crate::record::{Reading, SECOND, USUAL_DELIVERY};

const REVISIONS: usize = 30;
/// A ReplicaSet removes its surplus pods within this long.
const SCALING: Duration = Duration::from_secs(30);

pub struct Platform {
    pub lives: Rc<Lives>,
    pub ties: Rc<Ties>,
    pub inference: Rc<Inference>,
    pub deletions: Rc<Deletions>,
    pub motives: Rc<Motives>,
    found: Memo<LifeId, Option<Motive>>,
}

impl Platform {
    pub fn new(
        lives: Rc<Lives>,
        ties: Rc<Ties>,
        inference: Rc<Inference>,
        deletions: Rc<Deletions>,
        motives: Rc<Motives>,
    ) -> Platform {
        Platform { lives, ties, inference, deletions, motives, found: Memo::default() }
    }

    /// `None` unless the platform deleted the object, for a reason of its own.
    pub fn motive(&self, life: &Life) -> Option<Motive> {
        self.found.get(&life.id, || self.find(life))
    }

    fn find(&self, life: &Life) -> Option<Motive> {
        let attribution = self.deletions.of(life).filter(|it| !it.is_cascade())?;
        let at = attribution.at;
        let disruption = disruption(life);
        let node = life.node_name().and_then(|name| self.lives.named("nodes", "", name, at));
        let node_name = || life.node_name().map_or(say!("its node"), |name| say!("Node/{}", name));
        let node_spec = || {
            node.as_ref()
                .map(|it| self.lives.body_at(it, at + SECOND / 10)["spec"].clone())
                .unwrap_or_default()
        };
        let part = attribution.request.as_ref().map(|request| request.platform_part());
        let statement = match (part.flatten(), disruption.as_ref().map(|(reason, _)| reason.as_str())) {
            _ if attribution.via == Via::Eviction => match node_spec()["unschedulable"] == true {
                true => say!("it was evicted while {} was cordoned, as in a drain", node_name()),
                false => say!("it was evicted through the Eviction API"),
            },
            _ if part == Some(None) => return None,
            (Some("kube-scheduler"), _) | (_, Some("PreemptionByScheduler")) => {
                let says = disruption.as_ref().map(|(_, message)| say!(" ({})", Fact::quote(message)));
                say!("the scheduler preempted it for a pod of higher priority{}", says)
            }
            (Some("pod-garbage-collector"), _) | (_, Some("DeletionByPodGC")) => {
                return Some(self.collection(life, node.as_deref(), disruption.is_some(), at));
            }
            (Some("node-controller" | "taint-eviction-controller"), _)
            | (_, Some("DeletionByTaintManager"))
                if life.is("pods") =>
            {
                let spec = node_spec();
                let taints =
                    spec["taints"].as_array().into_iter().flatten().filter(|it| it["effect"] == "NoExecute");
                let keys: Vec<_> = taints.filter_map(|taint| taint["key"].as_str()).collect();
                match keys.is_empty() {
                    true => say!("it does not tolerate a NoExecute taint on {}", node_name()),
                    false => say!(
                        "it does not tolerate the NoExecute taint {} on {}",
                        Fact::list(keys),
                        node_name()
                    ),
                }
            }
            (Some("ttl-after-finished-controller"), _) => {
                let seconds = life.body()["spec"]["ttlSecondsAfterFinished"]
                    .as_u64()
                    .map(|it| say!(" of {}", it.to_string()));
                say!("it had finished, and its ttlSecondsAfterFinished{} ran out", seconds)
            }
            (Some("cronjob-controller"), _) => {
                say!("its CronJob replaced it or keeps only so many finished Jobs")
            }
            (Some("deployment-controller"), _) => {
                say!("its Deployment keeps only so many old ReplicaSets (revisionHistoryLimit)")
            }
            (Some("job-controller"), _) => {
                say!("its Job had finished, was suspended, or had more pods than its parallelism")
            }
            (Some("persistent-volume-binder"), _) => {
                say!("its claim was gone, and its reclaim policy is Delete")
            }
            (
                Some(
                    "replicaset-controller"
                    | "replication-controller"
                    | "statefulset-controller"
                    | "daemon-set-controller",
                ),
                _,
            ) => {
                return Some(self.replacement(life, at));
            }
            (None, _) if self.inference.deletion_event(life).is_some() => {
                return Some(self.replacement(life, at));
            }
            _ => return None,
        };
        Some(statement.into())
    }

    /// The collector marks an orphaned pod as failed first, so the phase alone does not tell.
    fn collection(&self, pod: &Life, node: Option<&Life>, is_disrupted: bool, at: Time) -> Motive {
        if let Some((node, deed)) =
            node.filter(|it| !it.exists_at(at)).and_then(|it| Some((it, deletion_deed(&self.deletions, it)?)))
        {
            let when = when_deleted(&self.deletions, node);
            return Motive {
                statement: say!(
                    "the pod garbage collector removed it after its node, {}, was deleted {}",
                    &node.object,
                    when.clone()
                ),
                path: vec![Hop::new(&node.object, Mechanism::Reference, say!("was deleted {}", when))],
                evidence: self.deletions.cite_deletion(node),
                deed: Some(deed),
            };
        }
        let has_finished = ["Succeeded", "Failed"].iter().any(|it| pod.body()["status"]["phase"] == *it);
        match pod.node_name() {
            Some(name) if is_disrupted || !has_finished => {
                say!("the pod garbage collector removed it because Node/{} is gone or out of service", name)
            }
            Some(name) if node.is_none() => {
                say!("the pod garbage collector removed it, as it had finished or Node/{} is gone", name)
            }
            _ => say!("it had finished, and the pod garbage collector keeps only so many"),
        }
        .into()
    }

    /// A change to a workload is the reason only for a pod that it leaves no place for.
    fn replacement(&self, pod: &Life, at: Time) -> Motive {
        let Some(owner) = self.ties.controller(pod, at).filter(|_| pod.is("pods")) else {
            return say!("its controller no longer wanted it").into();
        };
        let (is_ordered, is_a_set) =
            (owner.is("statefulsets.apps"), owner.key.resource.resource.starts_with("replica"));
        let status = &self.lives.body_at(pod, at)["status"];
        if !is_a_set && ["Failed", "Succeeded"].iter().any(|it| status["phase"] == *it) {
            let said = [&status["reason"], &status["message"]]
                .into_iter()
                .filter_map(Value::as_str)
                .collect::<Vec<_>>()
                .join(": ");
            let said = (!said.is_empty()).then(|| say!(" ({})", Fact::Quote(said)));
            let end = if status["phase"] == "Failed" { say!("failed") } else { say!("exited") };
            return say!("it had {}{}, so {} replaced it", end, said, &owner.object).into();
        }
        let from = if is_a_set { pod.born.max(at - SCALING) } else { pod.born };
        let alterations = self.motives.edits.within(&owner, Span::new(from, at + USUAL_DELIVERY), REVISIONS);
        let ordinal = pod.key.name.rsplit('-').next().and_then(|it| it.parse::<i64>().ok());
        let leaves_no_place = |field: &FieldChange| match fewer_replicas(field) {
            Some((old, new)) => {
                is_a_set || (is_ordered && ordinal.is_some_and(|it| (new..old).contains(&it)))
            }
            None => !is_a_set && field.path.starts_with("spec.template"),
        };
        let regrown = alterations.iter().rposition(|it| {
            it.revision.time <= at && it.field("spec.replicas").is_some_and(|it| fewer_replicas(it).is_none())
        });
        let mut deeds = alterations.iter().enumerate().rev().filter_map(|(position, alteration)| {
            let still_holds =
                |field: &&FieldChange| fewer_replicas(field).is_none() || Some(position) > regrown;
            let fields: Vec<_> =
                alteration.wishes().filter(|it| leaves_no_place(it)).filter(still_holds).collect();
            (!fields.is_empty()).then(|| self.motives.edits.deed(&owner, alteration, fields))
        });
        // The watch may show the change after the deletion, but a change that was asked for later is not its cause.
        match deeds.find(|deed| deed.request.is_none() || deed.at <= at) {
            Some(deed) => self.motives.trace(&owner, deed, Mechanism::Owner),
            None => say!("{} no longer wanted it, for a reason that the record does not show", &owner.object)
                .into(),
        }
    }
}
