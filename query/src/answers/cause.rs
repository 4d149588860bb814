//! Picks the one root cause of an object's trouble, and the path from it to the object.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::rc::Rc;

use kinquest_model::answer::{Cause, Confidence, Mechanism, PathLink, State, Statement, Trigger};
use kinquest_model::{Ref, say};

use crate::attribution::{Hop, when_deleted};
use crate::case::Case;
use crate::lives::Life;
use crate::rules::{Diagnosis, Examiner, Role, Rule};
use crate::waits::{Chain, Wait};

/// How many of an object's blockers are asked for the cause, those at the ends of the chain first.
const MAX_SUSPECTS: usize = 50;

pub struct RootCause {
    pub diagnosis: Diagnosis,
    /// From the diagnosis' subject down to the one above the object that was asked about.
    way: Vec<Hop>,
}

fn explains_a_wait(rule: &Rule) -> bool {
    matches!(rule.role, Role::Hang | Role::LastResort | Role::Stall)
}

/// Why a life hangs or hung. `why` and `stuck` both ask here.
pub fn of_stall(examiner: &Examiner, case: &Case, life: &Rc<Life>) -> Option<RootCause> {
    let stall = case.stalls.of(life)?;
    stall.moments().into_iter().find_map(|at| {
        let chain = Chain::of(&case.waits, life, at);
        // What is not being deleted, such as a node, seldom explains anything by itself: the one that waits for it does.
        let ends = chain.leaves().filter(|wait| !wait.is_guess).flat_map(|wait| {
            let is_held = !wait.is_for_service && wait.on.state_at(at) == State::Terminating;
            [(!wait.is_for_service).then_some(&wait.on), (!is_held).then_some(&wait.waiter)]
                .into_iter()
                .flatten()
        });
        let (stamped, live): (Vec<_>, Vec<_>) =
            ends.chain(chain.cycles.iter().flatten()).partition(|it| it.stamped.is_some());
        let is_an_end = chain.links.iter().all(|link| link.wait.is_guess);
        let ends = is_an_end.then_some(life).into_iter().chain(stamped).chain(live).map(|it| (it, true));
        let between = chain.links.iter().rev().map(|link| (&link.wait.waiter, false));
        let mut seen = HashSet::new();
        let mut suspects: Vec<_> =
            ends.chain(between).filter(|(it, _)| seen.insert(&it.id)).take(MAX_SUSPECTS).collect();
        suspects.extend(seen.insert(&life.id).then_some((life, false)));

        let holds_then =
            |it: &Diagnosis| it.explains_a_wait() && it.draft.end.as_ref().is_none_or(|(to, _)| *to > at);
        let found = suspects.into_iter().flat_map(|(suspect, is_end)| {
            examiner
                .examine(suspect, explains_a_wait)
                .into_iter()
                .filter(holds_then)
                .map(move |it| (it, is_end))
        });
        let (diagnosis, _) = found.min_by_key(|(it, is_end)| {
            let is_specific =
                it.rule.role == Role::Hang && (*is_end || it.draft.confidence > Confidence::Inferred);
            let is_sure = it.draft.doubt.unwrap_or(it.draft.confidence) > Confidence::Inferred;
            (!is_specific, !is_end, Reverse(it.severity), !is_specific && !is_sure, it.rank)
        })?;
        let waits = chain.way_up(diagnosis.subject()).into_iter();
        let way = waits.map(|wait| Hop::new(&wait.on.object, Mechanism::Wait, waited_for(wait))).collect();
        Some(behind_idleness(examiner, case, RootCause { diagnosis, way }))
    })
}

fn waited_for(wait: &Wait) -> Statement {
    match &wait.finalizer {
        Some(finalizer) => say!("{} waits for it: {}", finalizer, wait.reason.clone()),
        None => wait.reason.clone(),
    }
}

/// A handler that missed its wake-up is explained by whatever was wrong with the last thing that it waited for.
fn behind_idleness(examiner: &Examiner, case: &Case, idle: RootCause) -> RootCause {
    let named =
        idle.diagnosis.draft.objects.iter().skip(1).filter(|_| idle.diagnosis.rule.role == Role::LastResort);
    let gone = named.filter_map(|it| case.lives.life(it.uid.as_ref()?)).filter(|it| it.gone.is_some());
    let mut found = gone.flat_map(|it| examiner.examine(&it, |rule| rule.role == Role::Hang));
    match found.find(|it| it.explains_a_wait() && it.draft.objects.contains(idle.diagnosis.subject())) {
        Some(diagnosis) => {
            let hop = Hop::new(
                diagnosis.subject(),
                Mechanism::Wait,
                say!("was waited for, and went without waking the handler"),
            );
            RootCause { way: [hop].into_iter().chain(idle.way).collect(), diagnosis }
        }
        None => idle,
    }
}

/// Why a life was deleted: the earliest deletion of its cascade that a rule explains.
pub fn of_deletion(examiner: &Examiner, case: &Case, life: &Rc<Life>) -> Option<RootCause> {
    let cascade = case.cascades.of(life);
    let explained = cascade.iter().enumerate().flat_map(|(position, member)| {
        examiner.examine(member, |rule| rule.role == Role::Deletion).into_iter().map(move |it| (position, it))
    });
    let (position, diagnosis) = explained.min_by_key(|(position, it)| (!it.is_fault(), *position))?;
    let way = cascade[position..].windows(2).map(|pair| {
        let mechanism = case.cascades.parent(&pair[1]).map_or(Mechanism::Owner, |(_, mechanism)| mechanism);
        Hop::new(
            &pair[0].object,
            mechanism,
            say!("was deleted {}, and took it along", when_deleted(&case.deletions, &pair[0])),
        )
    });
    Some(RootCause { diagnosis, way: way.collect() })
}

/// The first of some faults that names a life, for one that neither hangs nor has its deletion explained.
pub fn among(diagnoses: &[Diagnosis], life: &Life) -> Option<RootCause> {
    let is_current = |it: &&Diagnosis| {
        // Churn is no reason for a deletion.
        let is_lasting = it.draft.end.is_none() || (life.gone.is_some() && it.rule.role != Role::Churn);
        it.is_fault() && it.rule.role != Role::Stall && is_lasting
    };
    let naming = diagnoses.iter().filter(is_current).find(|it| it.draft.objects.contains(&life.object))?;
    let subject = naming.subject();
    // What went wrong there first is nearer to the root, as a create that failed is to what was never replaced.
    let is_earlier = |it: &&Diagnosis| {
        it.subject() == subject && it.rule.role == naming.rule.role && it.rank < naming.rank
    };
    let diagnosis = diagnoses.iter().filter(is_current).find(is_earlier).unwrap_or(naming).clone();
    let reference = life.shape().references.iter().find(|it| it.name == subject.name);
    let (mechanism, link) = match reference {
        _ if life.shape().owners.iter().any(|owner| Some(&owner.uid) == subject.uid.as_ref()) => {
            (Mechanism::Owner, say!("owns it"))
        }
        Some(reference) => (Mechanism::Reference, say!("is named in its {}", &reference.field)),
        None => (Mechanism::Label, say!("is of its family")),
    };
    let is_other = *subject != life.object && diagnosis.draft.root.iter().all(|it| it.object != life.object);
    Some(RootCause { way: Vec::from_iter(is_other.then(|| Hop::new(subject, mechanism, link))), diagnosis })
}

impl RootCause {
    /// The object at the root.
    pub fn root(&self) -> &Ref {
        self.diagnosis.draft.root.first().map_or(self.diagnosis.subject(), |hop| &hop.object)
    }

    pub fn cause(&self, case: &Case, life: &Life) -> Cause {
        let draft = &self.diagnosis.draft;
        let symptom = match (life.state(), case.deletions.asked_at(life)) {
            (State::Terminating, Some(asked)) => say!("has been Terminating for {}", life.until - asked),
            (State::Gone, _) => say!("was deleted {}", when_deleted(&case.deletions, life)),
            _ => say!("is live"),
        };
        let last = Hop::new(&life.object, Mechanism::Symptom, symptom);
        let hops =
            draft.root.iter().chain(&self.way).take_while(|hop| hop.object != life.object).chain([&last]);
        let link = |hop: &Hop| PathLink {
            object: hop.object.clone(),
            link: case.text(&hop.link),
            mechanism: hop.mechanism,
        };
        let mut path: Vec<_> = hops.map(link).collect();
        path.dedup_by(|later, kept| later.object == kept.object);
        Cause {
            rule: self.diagnosis.rule.id.to_owned(),
            summary: case.text(&draft.statement),
            statement: draft.statement.clone(),
            confidence: draft.doubt.unwrap_or(draft.confidence),
            object: self.root().clone(),
            change: draft.deed.as_ref().map(|deed| Trigger {
                at: deed.at,
                kind: deed.kind,
                actor: deed.request.as_ref().map(|request| case.actors.of(request)),
                object: deed.object.clone(),
                fields: deed.fields.clone(),
            }),
            path,
        }
    }
}
