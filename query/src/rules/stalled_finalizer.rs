//! A finalizer is held past the threshold.

use std::rc::Rc;

use kinquest_model::answer::{CitationKind, Confidence, Fact, Mechanism, Severity, State, Statement, Step};
use kinquest_model::{Span, say};

use super::parts::{Draft, Role, Rule, advice, data_fate};
use crate::attribution::Hop;
use crate::case::Case;
use crate::lives::{Life, Said, cite_state, has_any, last_holds, sounds_like_failure, sounds_like_waiting};
use crate::record::Reading;
use crate::waits::{Chain, Stall, Wait};

pub const RULE: Rule =
    Rule { id: "stalled-finalizer", severity: Severity::Error, role: Role::Stall, check, page: PAGE };

fn check(case: &Case, life: &Rc<Life>) -> Vec<Draft> {
    let Some(stall) = case.stalls.of(life) else { return Vec::new() };
    let chain = Chain::of(&case.waits, life, stall.moment);
    let holds = last_holds(life);
    let stalled = holds.iter().filter(|it| stall.finalizers.iter().any(|name| name == it.name));
    let held = stalled.filter_map(|it| it.held(life)).max().unwrap_or(stall.span().length());
    let statement = match (stall.finalizers.is_empty(), stall.to) {
        (true, _) => say!(
            "no finalizer holds {}, but {} past its deadline its kubelet had not confirmed that it stopped",
            &life.object,
            held
        ),
        (false, None) if stall.finalizers.len() > 1 => {
            say!("{} have held {} for {}", Fact::list(&stall.finalizers), &life.object, held)
        }
        (false, None) => say!("{} has held {} for {}", Fact::list(&stall.finalizers), &life.object, held),
        (false, Some(_)) => say!("{} held {} for {}", Fact::list(&stall.finalizers), &life.object, held),
    };
    let direct = chain
        .links
        .iter()
        .filter(|link| link.depth == 1 && link.wait.finalizer.is_some())
        .map(|link| &link.wait);
    let (guessed, awaited): (Vec<_>, Vec<_>) = direct.partition(|wait| wait.is_guess);
    let names = |waits: &[&Wait]| {
        let named = Fact::list(waits.iter().map(|wait| &wait.on.object));
        if chain.truncated { say!("{} at least", named) } else { say!("{}", named) }
    };
    let word = handlers_word(case, life, &stall);
    let statement = statement
        .and((!awaited.is_empty()).then(|| say!(", waiting for {}", names(&awaited))))
        .and(word.as_ref().map(|(said, is_new)| {
            if *is_new {
                say!("; {}", said.quoted())
            } else {
                say!("; as before the deletion, {}", said.quoted())
            }
        }));
    let is_unmanned = waits_on_absent_manager(case, &stall, &chain);
    let statement = statement.and(is_unmanned.then(|| {
        say!("; this control plane runs no controller manager or kubelet, so nothing will release it")
    }));

    let live = awaited
        .iter()
        .chain(&guessed)
        .find(|wait| !wait.is_for_service && wait.on.state_at(stall.moment) == State::Live);
    let is_only_waiting = awaited.iter().any(|wait| wait.on.state_at(stall.moment) == State::Terminating);
    let has_failed =
        word.as_ref().is_some_and(|(said, is_new)| *is_new && !sounds_like_waiting(&said.remark.message));
    let mut draft = Draft::of_stall(case, life, &stall, statement)
        .severity(if stall.to.is_some() { Severity::Warning } else { Severity::Error })
        .harmless_if(is_unmanned)
        .confidence(Confidence::Proven)
        .through(live.filter(|it| !has_failed && !it.is_guess).map(|wait| {
            Hop::new(
                &wait.on.object,
                Mechanism::Wait,
                wait.reason.clone().and(say!("; it is not being deleted")),
            )
        }))
        .naming(chain.leaves().filter(|wait| !wait.is_guess).map(|wait| &wait.on.object).take(20))
        .naming(chain.links.iter().filter(|link| !link.wait.is_guess).map(|link| &link.wait.on.object))
        .citing(cite_state(life, "the last state that was seen"))
        .citing(word.as_ref().map(|(said, _)| said.citation.clone()))
        .next(steps(case, life, &stall, &chain, has_failed));
    draft.is_cause = has_failed || (!is_only_waiting && (word.is_some() || live.is_some()));
    draft.doubt = Some(match (&word, live) {
        (_, Some(wait)) if !has_failed => wait.confidence,
        (Some((_, true)), _) => Confidence::Correlated,
        _ => Confidence::Inferred,
    });
    vec![match (
        guessed.is_empty(),
        awaited.is_empty() && word.is_none() && !stall.finalizers.is_empty() && !is_unmanned,
    ) {
        (false, _) => draft
            .unless_explained(say!("; it may be waiting for what still refers to it: {}", names(&guessed))),
        (true, true) => draft.unless_explained(
            say!("; reason not observable")
                .and(unhandled(case, life, &stall))
                .and(last_word(case, life, &stall)),
        ),
        (true, false) => draft,
    }]
}

/// What the handler said last, though it names no trouble.
fn last_word(case: &Case, life: &Life, stall: &Stall) -> Option<Statement> {
    let said = case
        .remarks
        .since_stamp(life, stall.moment)
        .into_iter()
        .rfind(|it| it.remark.speaker.as_deref() != Some("kubelet"))?;
    Some(say!("; last, {}", said.quoted()))
}

/// Says so where somebody added a finalizer by hand, and no controller is seen to know of it.
fn unhandled(case: &Case, life: &Life, stall: &Stall) -> Option<Statement> {
    let is_unknown = |name: &str| {
        case.catalogue.finalizer(name).is_none() && case.handlers.of(life, name, stall.moment).is_none()
    };
    let holds = last_holds(life);
    let hold = holds
        .iter()
        .find(|hold| stall.finalizers.iter().any(|name| name == hold.name) && is_unknown(hold.name))?;
    let adder = case.authors.adder(life, hold)?;
    Some(say!(
        ": {} added {} at {}, and no controller is seen to handle it",
        Fact::user(adder.username()),
        hold.name,
        adder.received
    ))
}

/// What the handler last said of its trouble, and whether it first said so after the stamp.
fn handlers_word(case: &Case, life: &Life, stall: &Stall) -> Option<(Said, bool)> {
    let is_operators = stall.finalizers.iter().any(|name| !case.catalogue.is_platform(name));
    let mut said = case.remarks.since_stamp(life, stall.moment);
    said.retain(|it| !(is_operators && it.remark.speaker.as_deref() == Some("kubelet")));
    let weight = |it: &Said| {
        let message = &it.remark.message;
        let declines = has_any(
            message,
            &[
                "protect",
                "prevent",
                "skip",
                "not allowed",
                "will not",
                "won't",
                "must ",
                "requir",
                "disabled",
            ],
        );
        match (it.remark.is_problem, sounds_like_failure(message)) {
            (true, true) => Some(3),
            (true, false) => Some(2),
            (false, fails) => (fails || declines || sounds_like_waiting(message)).then_some(1),
        }
    };
    // An error outweighs what was said after it, such as "will retry".
    let new = said.into_iter().filter_map(|it| Some((weight(&it)?, it))).max_by_key(|(weight, it)| {
        (*weight, it.remark.to.whole_second(), it.remark.kind == CitationKind::Revision)
    });
    let old = || {
        case.remarks
            .complaint(life, Span::new(stall.from, stall.moment))
            .filter(|it| !life.is("pods") && sounds_like_failure(&it.remark.message))
    };
    new.map(|(_, said)| (said, true)).or_else(|| Some((old()?, false)))
}

/// Whether all that is left to happen is the controller manager's or a kubelet's work, where neither runs.
fn waits_on_absent_manager(case: &Case, stall: &Stall, chain: &Chain) -> bool {
    let is_managers =
        |name: &String| case.catalogue.is_platform(name) && !name.starts_with("customresourcecleanup");
    let is_platform_held = |leaf: &Life| {
        leaf.stamped.is_some() && leaf.shape_at(stall.moment).finalizers.iter().all(is_managers)
    };
    let mut holders = chain.leaves().map(|wait| if wait.is_for_service { &wait.waiter } else { &wait.on });
    let is_platforms_turn = stall.finalizers.iter().all(is_managers)
        || (!chain.links.is_empty() && holders.all(|leaf| is_platform_held(leaf)));
    is_platforms_turn && case.record.lacks_controller_manager()
}

fn steps(case: &Case, life: &Life, stall: &Stall, chain: &Chain, has_failed: bool) -> Vec<Step> {
    let leaves: Vec<_> = chain.leaves().filter(|wait| !wait.is_guess).collect();
    // Forcing what merely waits would leave the cause in place.
    match leaves.iter().find(|it| it.on.stamped.is_some()).or(leaves.first()).filter(|_| !has_failed) {
        Some(leaf) if leaf.is_for_service => vec![advice::look(
            Statement::default(),
            format!("kubectl describe {}", leaf.on.object.arguments()),
        )],
        Some(leaf) if leaf.on.stamped.is_some() => vec![advice::why(&leaf.on.object)],
        Some(leaf) if leaf.waiter.is("persistentvolumeclaims") && leaf.on.is("pods") => {
            releasing_a_claim(case, leaf)
        }
        Some(leaf) => vec![advice::look(
            say!("find out why {} is still there, and whether it is still wanted", &leaf.on.object),
            format!("kinquest timeline {}", leaf.on.object.arguments()),
        )],
        None => {
            let handlers =
                stall.finalizers.iter().filter_map(|name| case.handlers.of(life, name, stall.moment));
            let logs = handlers
                .filter_map(|it| case.vitals.of(&it, stall.moment).workload)
                .filter(|it| it.gone.is_none());
            let mend = has_failed.then(|| {
                advice::mend(
                    say!("mend what the handler's message names; it should then finish by itself"),
                    None,
                )
            });
            let user = chain.links.iter().find(|link| link.wait.is_guess && link.depth == 1).map(|link| {
                let object = &link.wait.on.object;
                advice::look(
                    say!("find out whether {} still uses it, and is still wanted", object),
                    format!("kinquest timeline {}", object.arguments()),
                )
            });
            let looks = mend
                .into_iter()
                .chain(user)
                .chain(logs.map(|it| advice::handler_logs(&it)))
                .chain([advice::timeline(&life.object)]);
            looks.chain(advice::force(case, life, &stall.finalizers)).collect()
        }
    }
}

/// The pod may be all that keeps a deleted claim's data.
fn releasing_a_claim(case: &Case, wait: &Wait) -> Vec<Step> {
    let (pod, fate) = (&wait.on.object, data_fate(case, &wait.waiter));
    let save = fate.as_ref().and_then(|it| it.savable.as_deref()).map(advice::retain);
    let stop = match fate.and_then(|it| it.is_lost) {
        Some(false) => say!(
            "whatever {} is doing stops with it, but no data goes with the claim, which is released once that pod has been stopped",
            pod
        ),
        Some(true) => say!(
            "{} is all that keeps the claim's data: the claim goes, and its data with it, as soon as that pod is stopped or replaced",
            pod
        ),
        None => say!(
            "{} may be all that keeps the claim's data: check its volume's reclaim policy before that pod is stopped or replaced, which releases the claim",
            pod
        ),
    };
    save.into_iter().chain([advice::risk_loss(stop, None)]).collect()
}

const PAGE: &str = r"# stalled-finalizer

A finalizer has held a deleted object for longer than it should.

A delete only sets `deletionTimestamp`. The object stays until each of its finalizers has been removed by the
controller that handles it. This rule reports the symptom and quotes what the controller says about it. Where
another rule knows the cause, that finding comes first.

## When it fires

A finalizer is still there `--stall-after` past the deletion's deadline. The finding quotes the handler's
conditions, error fields, annotations, Events or log, and is the cause if they say why. If nothing explains
it, it says that the reason is not observable. It is an error while it lasts and a warning once it has ended.
On a control plane with no controller manager, such as envtest's, a wait that only that manager could end is
`info`.

## When it stays quiet

- A pod that is within its grace period, or a wait for one.
- A wait whose remaining objects are shrinking.
- A status that reaches a new step within each `--stall-after`, or a new count of what is done or left.
  Times, errors and counts of attempts are no steps.

## Evidence it needs

The watch or a snapshot is enough. An audit log adds who handles the finalizer, and controller logs add what
it said.

## What to do

- Read the other findings and the wait chain in `kinquest why`, and mend the leaf of the chain.
- Read the handler's log from the time of the deletion. `kinquest import` takes it and lines it up with the
  timeline.
- Remove the finalizer by hand only as a last resort. Its cleanup will then never run.
";
