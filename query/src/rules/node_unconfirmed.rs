//! A pod is past its deadline on a node that is not Ready or is gone.

use std::rc::Rc;

use kinquest_model::answer::{Confidence, Mechanism, Severity};
use kinquest_model::{GroupResource, ObjectKey, Time, say};

use super::parts::{Draft, Role, Rule, advice};
use crate::attribution::{Hop, deletion_deed, when_deleted};
use crate::case::Case;
use crate::lives::{Life, cite_state, condition, holds_true, time_of};
use crate::waits::{Stall, awaits_kubelet};

pub const RULE: Rule =
    Rule { id: "node-unconfirmed", severity: Severity::Error, role: Role::Hang, check, page: PAGE };

fn check(case: &Case, life: &Rc<Life>) -> Vec<Draft> {
    let Some(stall) = life.is("pods").then(|| case.stalls.of(life)).flatten() else { return Vec::new() };
    Vec::from_iter(stall.moments().into_iter().find_map(|at| diagnose(case, life, &stall, at)))
}

fn diagnose(case: &Case, pod: &Life, stall: &Stall, at: Time) -> Option<Draft> {
    let name = pod.node_name().filter(|_| awaits_kubelet(pod, at))?;
    let key = ObjectKey::new(GroupResource::named("nodes"), "", name);
    let life = case.lives.named("nodes", "", name, at);
    let (trouble, evidence) = match &life {
        Some(node) if node.exists_at(at) => {
            let body = case.lives.body_at(node, at);
            if node.turns.is_empty() || holds_true(&body, "Ready") {
                return None;
            }
            let since = condition(&body, "Ready").and_then(|ready| time_of(&ready["lastTransitionTime"]));
            let trouble =
                since.map_or(say!("is not Ready"), |since| say!("has not been Ready since {}", since));
            (trouble, Vec::from_iter(cite_state(node, "not Ready")))
        }
        Some(node) => {
            (say!("was deleted {}", when_deleted(&case.deletions, node)), case.deletions.cite_deletion(node))
        }
        None if case.record.is_listed_at(&key, at) => (say!("does not exist"), Vec::new()),
        None => return None,
    };
    let node =
        life.as_ref().map_or_else(|| case.record.kinds().reference(&key, ""), |node| node.object.clone());
    let statement = say!(
        "{} is {} past its deadline: only its kubelet can confirm that it stopped, and {} {}",
        &pod.object,
        stall.span().length(),
        &node,
        trouble.clone()
    );
    let force = advice::last_resort(
        say!(
            "the containers may still be running and writing, so force the deletion only once the machine is surely off"
        ),
        format!("kubectl delete {} --force --grace-period 0", pod.object.arguments()),
    );
    let draft = Draft::of_stall(case, pod, stall, statement)
        .harmless_if(case.record.lacks_controller_manager())
        .confidence(Confidence::Correlated)
        .through([Hop::new(&node, Mechanism::Wait, trouble)])
        .set_off_by(life.filter(|it| !it.exists_at(at)).and_then(|it| deletion_deed(&case.deletions, &it)))
        .citing(evidence);
    Some(draft.next([
        advice::mend(say!("bring {} back, or find out whether its machine is off", &node), None),
        force,
    ]))
}

const PAGE: &str = r"# node-unconfirmed

A pod cannot finish deleting because its node does not report.

A scheduled pod goes when its kubelet confirms that the containers have stopped. A node that is down confirms
nothing, and whatever waits for the pod, such as its claims and its Namespace, waits too.

## When it fires

A pod is `--stall-after` past its deadline, on a node that is not Ready or is gone.

## When it stays quiet

- A long grace period that has not run out.

## Evidence it needs

The watch or a snapshot, with Nodes in it.

## What to do

- Bring the node back.
- If the machine is certainly off, taint the Node `node.kubernetes.io/out-of-service` or delete it.
- Force-delete the pod last. If it is still running, two copies may write to one volume.
";
