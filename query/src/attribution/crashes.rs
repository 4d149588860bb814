//! Whether a controller's pods can run.

use std::rc::Rc;
use std::time::Duration;

use kinquest_model::answer::{Fact, Statement};
use kinquest_model::{Pick, Revision, Span, Time, say};
use serde_json::Value;

use crate::lives::{Life, Lives, condition, holds_true, time_of};
use crate::record::Chronicle;

/// A container that is up again counts as crashing if it last died within this long, and has done so before.
const RECENTLY: Duration = Duration::from_secs(120);
/// How far before a moment a pod's history is read for when its trouble began.
const LOOK_BACK: Duration = Duration::from_secs(3_600);

pub struct Crash {
    /// The pod, or a workload that cannot make any.
    pub patient: Rc<Life>,
    /// A clause that follows its name.
    pub how: Statement,
    /// `None` where that was before what the record shows.
    pub since: Option<Time>,
    pub has_run: bool,
}

fn containers(pod: &Value) -> impl Iterator<Item = &Value> {
    ["initContainerStatuses", "containerStatuses"]
        .into_iter()
        .filter_map(|it| pod["status"][it].as_array())
        .flatten()
}

fn quoting(message: &Value) -> Option<Statement> {
    message.as_str().filter(|it| !it.is_empty()).map(|it| say!(": “{}”", Fact::quote(it)))
}

/// What is wrong with a pod, and whether it got as far as running.
fn ailment(pod: &Value, at: Time) -> Option<(Statement, bool)> {
    if let Some(scheduled) = condition(pod, "PodScheduled").filter(|it| it["status"] == "False") {
        return Some((say!("cannot be scheduled{}", quoting(&scheduled["message"])), false));
    }
    containers(pod).find_map(|container| {
        let (state, restarts) = (&container["state"], container["restartCount"].as_u64().unwrap_or(0));
        let waiting = state["waiting"]["reason"]
            .as_str()
            .filter(|it| !["ContainerCreating", "PodInitializing"].contains(it));
        let death = state.get("terminated").unwrap_or(&container["lastState"]["terminated"]);
        let is_recent = time_of(&death["finishedAt"]).is_some_and(|died| at - died <= RECENTLY);
        let is_failure = death["exitCode"].as_i64().is_some_and(|code| code != 0);
        let tally = say!(
            "exit code {}, {}",
            death["exitCode"].to_string(),
            Fact::count(restarts as usize, "restart")
        );
        match waiting {
            Some(reason) if reason != "CrashLoopBackOff" => {
                Some((say!("cannot start ({}){}", reason, quoting(&state["waiting"]["message"])), false))
            }
            None if !(is_failure && (state.get("terminated").is_some() || (is_recent && restarts >= 2))) => {
                None
            }
            _ if death["reason"] == "OOMKilled" => {
                Some((say!("keeps being killed for memory (OOMKilled, {})", tally), true))
            }
            _ if death.is_null() => Some((say!("keeps crashing"), true)),
            _ => Some((say!("keeps crashing ({}){}", tally, quoting(&death["message"])), true)),
        }
    })
}

/// The trouble of a workload's pods, if none of them is well.
pub fn crash(
    lives: &Lives,
    record: &Chronicle,
    workload: &Rc<Life>,
    pods: &[Rc<Life>],
    at: Time,
) -> Option<Crash> {
    if pods.is_empty() {
        let body = lives.body_at(workload, at);
        let failure = condition(&body, "ReplicaFailure").filter(|it| it["status"] == "True")?;
        let how = say!("cannot create its pods{}", quoting(&failure["message"]));
        return Some(Crash {
            patient: workload.clone(),
            how,
            since: time_of(&failure["lastTransitionTime"]),
            has_run: false,
        });
    }
    let bodies: Vec<_> = pods.iter().map(|pod| lives.body_at(pod, at)).collect();
    if bodies.iter().any(|body| holds_true(body, "Ready") && ailment(body, at).is_none()) {
        return None;
    }
    let (pod, (how, has_run)) =
        pods.iter().zip(&bodies).find_map(|(pod, body)| Some((pod, ailment(body, at)?)))?;
    let history = record.revisions(&pod.id, Pick::Within { span: Span::new(at - LOOK_BACK, at), limit: 200 });
    let is_ill =
        |it: &Revision| it.body.as_ref().is_some_and(|body| ailment(&body.value(), it.time).is_some());
    let first =
        history.iter().position(is_ill).filter(|position| *position > 0 && history[*position].is_prompt());
    Some(Crash { patient: pod.clone(), how, since: first.map(|position| history[position].time), has_run })
}
