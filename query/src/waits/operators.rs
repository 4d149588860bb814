//! What an operator's finalizer is seen, or known, to wait for. Owning something is not waiting for it: what
//! is left goes to the garbage collector afterwards.

use std::collections::HashSet;
use std::rc::Rc;
use std::sync::Arc;

use kinquest_model::answer::{Confidence, Statement};
use kinquest_model::{Request, Span, Time, say};

use crate::attribution::{Deletions, Handlers};
use crate::catalogue::{Catalogue, WaitTie, WaitsOn};
use crate::lives::{
    Askings, Life, LifeId, Mentions, Remarks, Said, Ties, has_any, has_finished, has_owner, precedes,
    sounds_like_waiting, words,
};
use crate::memo::Memo;
use crate::record::{Reading, SECOND, USUAL_DELIVERY, is_built_in};

/// How many objects that are tied to one are looked at.
const MAX_NEAR: usize = 500;

#[derive(Clone)]
pub struct Awaited {
    pub on: Rc<Life>,
    pub reason: Statement,
    pub confidence: Confidence,
    /// Nothing but its reference suggests the wait.
    pub is_guess: bool,
    /// How it is tied to the object that waits, where an operator's finalizer waits for a neighbour.
    pub tie: Option<WaitTie>,
}

impl Awaited {
    pub fn new(on: Rc<Life>, reason: Statement, confidence: Confidence) -> Awaited {
        Awaited { on, reason, confidence, is_guess: false, tie: None }
    }
}

struct Neighbour {
    life: Rc<Life>,
    tie: WaitTie,
    /// The field, for a reference either way.
    field: String,
}

pub struct OperatorWaits {
    catalogue: Arc<Catalogue>,
    ties: Rc<Ties>,
    mentions: Rc<Mentions>,
    remarks: Rc<Remarks>,
    askings: Rc<Askings>,
    deletions: Rc<Deletions>,
    handlers: Rc<Handlers>,
    found: Memo<(LifeId, String), Rc<[Awaited]>>,
}

/// A drain leaves what would only come back, and what has finished.
fn is_evictable(pod: &Life) -> bool {
    pod.is("pods")
        && !pod.shape().owners.iter().any(|owner| owner.kind == "DaemonSet" || owner.kind == "Node")
        && (pod.asked.is_some()
            || !["Succeeded", "Failed"].iter().any(|it| pod.body()["status"]["phase"] == *it))
}

impl Neighbour {
    fn awaited(&self, reason: Statement, confidence: Confidence) -> Awaited {
        Awaited { tie: Some(self.tie), ..Awaited::new(self.life.clone(), reason, confidence) }
    }

    fn relation(&self) -> Statement {
        match self.tie {
            WaitTie::Dependent => say!("it is a dependent"),
            WaitTie::Referrer => say!("it refers to it in {}", &self.field),
            WaitTie::Reference => say!("it is named in {}", &self.field),
            WaitTie::Listed => say!("it is listed in its status"),
            WaitTie::Labelled => say!("a label of it has its name"),
            WaitTie::Drain => say!("it is a pod that the drain has to evict"),
        }
    }

    fn fits(&self, holder: &Life, wanted: &WaitsOn) -> bool {
        let is = |kind: &Option<String>, life: &Life| {
            kind.as_ref().is_none_or(|it| it.eq_ignore_ascii_case(&life.object.kind))
        };
        wanted.by == self.tie
            && is(&wanted.of, holder)
            && is(&wanted.kind, &self.life)
            && wanted.field.as_ref().is_none_or(|field| *field == self.field)
    }
}

impl OperatorWaits {
    pub fn new(
        catalogue: Arc<Catalogue>,
        ties: Rc<Ties>,
        mentions: Rc<Mentions>,
        remarks: Rc<Remarks>,
        askings: Rc<Askings>,
        deletions: Rc<Deletions>,
        handlers: Rc<Handlers>,
    ) -> OperatorWaits {
        OperatorWaits {
            catalogue,
            ties,
            mentions,
            remarks,
            askings,
            deletions,
            handlers,
            found: Memo::default(),
        }
    }

    /// All that it has waited for since the object was stamped, the surest first.
    pub fn of(&self, life: &Life, finalizer: &str) -> Rc<[Awaited]> {
        self.found.get(&(life.id.clone(), finalizer.to_owned()), || {
            let Some(stamped) = life.stamped else { return Rc::from([]) };
            let span = Span::new(stamped.whole_second(), life.until.max(stamped));
            let near = self.neighbours(life, span);
            let known = self.catalogue.finalizer(finalizer).and_then(|entry| entry.waits_on.as_ref());
            let mut found = self.catalogued(life, finalizer, &near);
            found.extend(near.iter().filter_map(|it| self.acted_on(life, finalizer, it, span)));
            let said = self.remarks.since_stamp(life, span.to);
            found.extend(self.named(life, &near, &said, span));
            found.extend(self.awaited_before(life, finalizer, &near));
            found.extend(self.remains(&found, span));

            let has_other_trouble =
                said.iter().any(|it| it.remark.is_problem && !sounds_like_waiting(&it.remark.message));
            if known.is_none() && !has_other_trouble && !found.iter().any(|it| it.on.exists_at(span.to)) {
                // What it owns, or refers to in turn, is a part of it rather than a user.
                let is_user = |it: &&Neighbour| {
                    let is_bookkeeping = is_built_in(&it.life.key.resource)
                        && !["pods", "persistentvolumeclaims", "ingresses.networking.k8s.io"]
                            .iter()
                            .any(|user| it.life.is(user));
                    it.tie == WaitTie::Referrer
                        && !is_bookkeeping
                        && !has_finished(it.life.body())
                        && !near.iter().any(|other| {
                            other.life == it.life
                                && matches!(other.tie, WaitTie::Dependent | WaitTie::Reference)
                        })
                        && !has_owner(life, &it.life, span.from)
                };
                let users = near.iter().filter(is_user);
                found.extend(users.map(|it| Awaited {
                    is_guess: true,
                    ..it.awaited(it.relation().and(say!(", so it may be waited for")), Confidence::Inferred)
                }));
            }
            let mut seen = HashSet::from([life.id.clone()]);
            found.retain(|it| seen.insert(it.on.id.clone()));
            found.into()
        })
    }

    /// What it would wait for if the object were stamped at a moment: all that needs no deed to show it.
    pub fn foreseen(&self, life: &Life, finalizer: &str, at: Time) -> Vec<Awaited> {
        let near = self.neighbours(life, Span::instant(at));
        let mut found = self.catalogued(life, finalizer, &near);
        found.extend(self.awaited_before(life, finalizer, &near));
        let mut seen = HashSet::from([life.id.clone()]);
        found.retain(|it| it.on.exists_at(at) && seen.insert(it.on.id.clone()));
        found
    }

    fn catalogued(&self, life: &Life, finalizer: &str, near: &[Neighbour]) -> Vec<Awaited> {
        let known = self.catalogue.finalizer(finalizer).and_then(|entry| entry.waits_on.as_ref());
        let listed = near.iter().filter(|it| known.into_iter().flatten().any(|wanted| it.fits(life, wanted)));
        listed.map(|it| it.awaited(it.relation(), Confidence::Correlated)).collect()
    }

    fn neighbours(&self, life: &Life, span: Span) -> Vec<Neighbour> {
        let mut near = Vec::new();
        let mut add = |tie, field: &str, lives: Vec<Rc<Life>>| {
            near.extend(lives.into_iter().map(|life| Neighbour { life, tie, field: field.to_owned() }));
        };
        let mut dependents = self.ties.dependents(life, span);
        dependents.retain(|it| has_owner(it, life, span.from.max(it.born)) || has_owner(it, life, span.to));
        add(WaitTie::Dependent, "", dependents);
        add(WaitTie::Listed, "", self.mentions.listed(life, span.from));
        for reference in &life.shape_at(span.to).references {
            let targets = self.ties.targets(life, reference);
            // A machine's handler drains the Node that it stands for.
            for node in targets.iter().filter(|it| it.is("nodes") && !is_built_in(&life.key.resource)) {
                let pods = self.ties.referrers(node, span).into_iter().map(|(pod, _)| pod);
                add(WaitTie::Drain, "", pods.filter(|pod| is_evictable(pod)).collect());
            }
            add(WaitTie::Reference, &reference.field, targets);
        }
        for (field, key) in self.mentions.bare_references(life) {
            add(WaitTie::Reference, &field, self.ties.lives.namesakes(&key).to_vec());
        }
        for (referrer, reference) in self.ties.referrers(life, span) {
            match life.is("nodes") && referrer.is("pods") {
                true if is_evictable(&referrer) => add(WaitTie::Drain, "", vec![referrer]),
                // A snapshot that is ready has no more use for its source.
                false
                    if referrer.shape_at(span.to).references.contains(&reference)
                        && referrer.body()["status"]["readyToUse"] != true =>
                {
                    add(WaitTie::Referrer, &reference.field, vec![referrer]);
                }
                _ => {}
            }
        }
        for (referrer, field) in self.mentions.bare_referrers(life) {
            // A status goes on naming what it used after the work has ended.
            if field.starts_with("spec") || !has_finished(referrer.body()) {
                add(WaitTie::Referrer, &field, vec![referrer]);
            }
        }
        add(WaitTie::Labelled, "", self.ties.label_children(life, span));
        near.retain(|it| it.life.span().overlaps(span));
        near.truncate(MAX_NEAR);
        near
    }

    /// The handler deleted it, or has been trying to.
    fn acted_on(&self, life: &Life, finalizer: &str, near: &Neighbour, span: Span) -> Option<Awaited> {
        let is_for_it = |it: &Request| {
            if near.tie == WaitTie::Drain && !life.is("nodes") { it.is_eviction() } else { it.is_deletion() }
        };
        let is_handlers = |it: &Request| is_for_it(it) && self.handlers.may_be_handlers(life, finalizer, it);
        let other = &near.life;
        let sure = |deed: Statement| Some(near.awaited(near.relation().and(deed), Confidence::Correlated));
        let Some(attribution) = self.deletions.of(other) else {
            let refused = self.ties.record.refusals_on(&other.key, &["delete", "create"], span);
            return refused
                .iter()
                .any(|it| is_handlers(it))
                .then(|| sure(say!(", and the handler keeps trying to remove it")))?;
        };
        match &attribution.request {
            None => {
                let is_part = matches!(near.tie, WaitTie::Dependent | WaitTie::Listed)
                    || (near.tie == WaitTie::Reference
                        && near.field.starts_with("status")
                        && !other.is("nodes"));
                let is_after = other.deleted() >= Some(span.from) && precedes(life, other, attribution.at);
                (is_part && is_after && !attribution.is_cascade()).then(|| {
                    near.awaited(
                        near.relation().and(say!(" that was deleted in its turn")),
                        Confidence::Inferred,
                    )
                })
            }
            // Another may have stamped it first, as when a Namespace goes.
            Some(first) => {
                let repeated = || self.askings.of(other, span).iter().any(|it| is_handlers(&it.request));
                let is_first = is_handlers(first) && first.received >= span.from;
                (is_first || (other.stamped.is_some() && repeated()))
                    .then(|| sure(say!(", and the handler deleted it")))?
            }
        }
    }

    /// The handler says that it is waiting, and names it.
    fn named(&self, life: &Life, near: &[Neighbour], said: &[Said], span: Span) -> Vec<Awaited> {
        let mut found = Vec::new();
        for said in said.iter().rev().filter(|it| sounds_like_waiting(&it.remark.message)).take(3) {
            let message = &said.remark.message;
            let is_named = |it: &&Neighbour| {
                // A message about an object has that object's own name, which its children often share.
                let has_kind = || has_any(message, &[&it.life.object.kind.to_lowercase()]);
                words(message).any(|word| word == it.life.key.name)
                    && (it.life.key.name != life.key.name || has_kind())
                    && (it.tie != WaitTie::Reference || has_any(message, &["wait"]))
            };
            let tied: Vec<_> = near.iter().filter(is_named).map(|it| it.life.clone()).collect();
            let mut others = self.mentions.named_in(life, message, span.to);
            others.retain(|other| {
                other.span().overlaps(span)
                    && near.iter().all(|it| it.life != *other)
                    && !has_owner(life, other, span.from)
            });
            others.retain(|other| !other.is("namespaces"));
            let reason = say!("the handler names it: {}", said.quoted());
            found.extend(
                tied.into_iter()
                    .chain(others)
                    .map(|on| Awaited::new(on, reason.clone(), Confidence::Inferred)),
            );
        }
        found
    }

    /// In another deletion of the kind, the handler removed all such dependents before it let go.
    fn awaited_before(&self, life: &Life, finalizer: &str, near: &[Neighbour]) -> Vec<Awaited> {
        let dependents: Vec<_> =
            near.iter().filter(|it| it.tie == WaitTie::Dependent && it.life.exists_at(life.until)).collect();
        let precedents = if dependents.is_empty() {
            Rc::from([])
        } else {
            self.handlers.precedents(&life.key.resource, finalizer)
        };
        let mut found = Vec::new();
        for precedent in precedents.iter().filter(|it| *it.life != *life) {
            let (Some(remover), Some(stamped)) = (&precedent.remover, precedent.life.stamped) else {
                continue;
            };
            let mut theirs = self.ties.dependents(&precedent.life, Span::instant(stamped));
            theirs.retain(|it| it.exists_at(stamped - SECOND) || it.exists_at(stamped));
            let was_cleared = |other: &Rc<Life>| {
                let deleter = self.deletions.of(other).and_then(|it| it.request.clone());
                deleter.is_some_and(|it| it.username() == remover.username())
                    && !other.exists_at(remover.completed + USUAL_DELIVERY)
            };
            for dependent in &dependents {
                let mut alike =
                    theirs.iter().filter(|it| it.key.resource == dependent.life.key.resource).peekable();
                if alike.peek().is_some() && alike.all(was_cleared) {
                    let reason = say!(
                        "it is a dependent of a kind that the handler removed before it let {} go",
                        &precedent.life.object
                    );
                    found.push(dependent.awaited(reason, Confidence::Inferred));
                }
            }
        }
        found
    }

    /// A workload goes at once, and what the handler is then left waiting for is its pods.
    fn remains(&self, awaited: &[Awaited], span: Span) -> Vec<Awaited> {
        let (mut found, mut seen) = (Vec::new(), HashSet::new());
        let mut pending: Vec<_> = awaited.iter().map(|it| it.on.clone()).collect();
        while let Some(parent) = pending.pop().filter(|_| seen.len() < MAX_NEAR) {
            let Some(gone) = parent.gone_at().filter(|_| seen.insert(parent.id.clone())) else { continue };
            for on in self
                .ties
                .dependents(&parent, Span::new(gone, span.to))
                .into_iter()
                .filter(|it| it.asked.is_some())
            {
                let reason = say!("it belonged to {}, which was waited for", &parent.object);
                found.push(Awaited::new(on.clone(), reason, Confidence::Inferred));
                pending.push(on);
            }
        }
        found
    }
}
