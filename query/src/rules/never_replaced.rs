//! A live object needs one that was deleted and not made again.

use std::rc::Rc;

use kinquest_model::answer::{Fact, Severity};
use kinquest_model::{ObjectKey, Span, say};

use super::parts::{Draft, Need, Role, Rule, advice, is_need, is_pending, need};
use crate::attribution::deletion_deed;
use crate::case::Case;
use crate::lives::{Life, cite_state};

pub const RULE: Rule =
    Rule { id: "never-replaced", severity: Severity::Error, role: Role::Harm, check, page: PAGE };

fn check(case: &Case, life: &Rc<Life>) -> Vec<Draft> {
    let Some(Need { consumers, from, end }) = need(case, life) else {
        return absent_from_snapshot(case, life);
    };
    let (first, reference) = &consumers[0];
    let (deleted, names) =
        (advice::deleted(case, life), Fact::list(consumers.iter().map(|(it, _)| &it.object)));
    let statement = match (&end, consumers.len()) {
        (None, 1) => say!("{} and never made again, but {} needs it", deleted, names),
        (None, _) => say!("{} and never made again, but {} need it", deleted, names),
        (Some(_), _) => say!("{} and not made again in time, but {} needed it", deleted, names),
    };
    let complaint = case
        .remarks
        .complaint(first, Span::new(from, first.until))
        .filter(|said| said.remark.message.contains(&life.key.name));
    let statement =
        statement.and(complaint.as_ref().map(|said| say!("; of {}, {}", &first.object, said.quoted())));
    let is_felt = is_pending(first) || complaint.is_some();
    let draft = Draft::new(&life.object, from, statement)
        .severity(if is_felt { Severity::Error } else { Severity::Warning })
        .correlated_if(is_felt)
        .naming(consumers.iter().map(|(consumer, _)| &consumer.object))
        .set_off_by(deletion_deed(&case.deletions, life))
        .citing(case.deletions.cite_deletion(life))
        .citing(cite_state(first, format!("{} names {}", reference.field, reference.name)))
        .citing(complaint.map(|said| said.citation))
        .next(advice::restore(case, life).filter(|_| end.is_none()))
        .next([advice::timeline(&life.object)]);
    vec![draft.ended(end)]
}

/// A snapshot shows that what a pending pod needs is missing, but not that it was ever there.
fn absent_from_snapshot(case: &Case, pod: &Life) -> Vec<Draft> {
    if pod.asked.is_some() || pod.until - pod.born < case.stall_after || !is_pending(pod) {
        return Vec::new();
    }
    let absent =
        pod.shape().references.iter().filter(|it| is_need(it) && it.kind.is_some()).filter_map(|reference| {
            let is_absent = |key: &ObjectKey| {
                case.lives.namesakes(key).is_empty() && case.record.is_listed_at(key, pod.until)
            };
            let target =
                case.record.kinds().reference(&case.ties.target_key(pod, reference).filter(is_absent)?, "");
            let statement = say!(
                "{} is Pending and needs {}, which does not exist; the record does not show that it ever did",
                &pod.object,
                &target
            );
            let draft =
                Draft::new(&pod.object, pod.born, statement).severity(Severity::Info).naming([&target]);
            let draft =
                draft.citing(cite_state(pod, format!("{} names {}", reference.field, reference.name)));
            Some(draft.next([advice::mend(say!("create {}", &target), None)]))
        });
    absent.collect()
}

const PAGE: &str = r"# never-replaced

A live object needs one that was deleted and never made again.

Nothing is Terminating, so a scan for stuck objects finds nothing. The symptom shows elsewhere, such as a pod
that cannot be scheduled.

## When it fires

A live object has a required reference to a name whose last life ended more than `--stall-after` ago. It is an
error if that object is a Pending pod or complains of the loss, and otherwise a warning.

## When it stays quiet

- Consumers that are being deleted too, or are done with it, such as a finished Job or a snapshot that is
  ready.
- Optional references, and workloads with no replicas.
- A gap in coverage, in which it may have been made again.

## Evidence it needs

The watch, or an audit log with bodies. A snapshot shows only that a Pending pod needs something that does not
exist, which is `info`.

## What to do

- Create the object again. `kinquest restore` writes its manifest, without Secret values.
- Look for `create-hit-terminating` on the same name, which says why the replacement failed.
";
