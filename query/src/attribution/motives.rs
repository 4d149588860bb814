//! Finds the change that a controller was acting on, and follows it up to whoever began it.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use kinquest_model::answer::{Citation, FieldChange, Mechanism, Statement};
use kinquest_model::{Json, Ref, Span, Time, say};
use serde_json::Value;

use super::edits::{Deed, Edits, MAX_SEARCHED, fewer_replicas};
use super::fights::{Fight, LONGEST_ROUND, REPEATS, fights};
use super::tracking::Trackers;
use crate::lives::{Life, Lives, Ties, has_any, share_a_domain};
use crate::record::{Reading, SLOW_DELIVERY, USUAL_DELIVERY};
use crate::selector::Selector;

/// An operator reacts to a change of its object within this long.
const REACTION: Duration = Duration::from_secs(60);
/// A change that shows nothing of what it did is the motive only if the reaction came at once.
const AT_ONCE: Duration = Duration::from_secs(10);
/// A sync tool may wait this long for its next round.
const SYNC: Duration = Duration::from_secs(600);
const MAX_HEIGHT: usize = 5;
const REVISIONS: usize = 60;

/// One object on the way from a cause to its symptom.
#[derive(Clone)]
pub struct Hop {
    pub object: Ref,
    pub mechanism: Mechanism,
    /// How it bears on the next one.
    pub link: Statement,
}

impl Hop {
    pub fn new(object: &Ref, mechanism: Mechanism, link: Statement) -> Hop {
        Hop { object: object.clone(), mechanism, link }
    }
}

/// Why something was deleted.
#[derive(Clone, Default)]
pub struct Motive {
    /// A clause that follows "because".
    pub statement: Statement,
    /// The write that began it.
    pub deed: Option<Deed>,
    /// From the object of that write down to the one above the deleted object.
    pub path: Vec<Hop>,
    pub evidence: Vec<Citation>,
}

impl From<Statement> for Motive {
    fn from(statement: Statement) -> Motive {
        Motive { statement, ..Motive::default() }
    }
}

pub struct Motives {
    pub lives: Rc<Lives>,
    pub ties: Rc<Ties>,
    pub edits: Rc<Edits>,
    pub trackers: Rc<Trackers>,
}

/// Whether a change takes away a word of a child's name or labels.
fn drops(field: &FieldChange, child: &Life) -> bool {
    fn texts(value: Option<&Value>) -> Vec<&str> {
        match value {
            Some(Value::String(text)) => vec![text],
            Some(Value::Array(items)) => items.iter().flat_map(|it| texts(Some(it))).collect(),
            Some(Value::Object(fields)) => fields.values().flat_map(|it| texts(Some(it))).collect(),
            _ => Vec::new(),
        }
    }
    let (kept, name) = (texts(field.after.as_ref()), format!("-{}-", child.key.name));
    let is_childs = |text: &&str| {
        name.contains(&format!("-{text}-")) || child.shape().labels.values().any(|it| it == text)
    };
    texts(field.before.as_ref()).iter().any(|text| !kept.contains(text) && is_childs(text))
}

/// The label selectors under a field, each with whether its field's name says that it is for namespaces.
fn selectors(field: &str, value: &Value) -> Vec<(Selector, bool)> {
    let own = has_any(field, &["selector"]).then(|| Selector::of_object(value)).flatten();
    match (own.filter(|it| !it.is_empty()), value) {
        (Some(own), _) => vec![(own, has_any(field, &["namespace"]))],
        (_, Value::Array(items)) => items.iter().flat_map(|it| selectors(field, it)).collect(),
        (_, Value::Object(fields)) => fields.iter().flat_map(|(field, it)| selectors(field, it)).collect(),
        _ => Vec::new(),
    }
}

/// Whether a change asks for less than before.
fn shrinks(field: &FieldChange) -> bool {
    match (&field.before, &field.after) {
        (Some(_), None) | (Some(Value::Bool(true)), Some(Value::Bool(false))) => true,
        (Some(Value::Number(old)), Some(Value::Number(new))) => new.as_f64() < old.as_f64(),
        (Some(Value::Array(old)), Some(Value::Array(new))) => new.len() < old.len(),
        _ => false,
    }
}

/// Whether a change bears on what a sync tool applies, or on whether it prunes.
fn redirects(field: &FieldChange) -> bool {
    const SIGNS: [&str; 12] = [
        "source",
        "path",
        "revision",
        "chart",
        "values",
        "destination",
        "target",
        "prune",
        "spec.ref",
        "url",
        "patches",
        "components",
    ];
    has_any(&field.path, &SIGNS) || field.path.starts_with("data")
}

impl Motives {
    /// The change to a parent's wishes that explains what its controller did to a child at a moment.
    pub fn change_behind(&self, parent: &Life, child: &Life, at: Time, is_tracker: bool) -> Option<Deed> {
        let from = (at - if is_tracker { SYNC } else { REACTION }).max(child.born);
        let mut alterations = self.edits.within(parent, Span::new(from, at + USUAL_DELIVERY), REVISIONS);
        alterations.retain(|it| it.wishes().any(|field| !field.path.starts_with("operation")));
        // What is made again at once was not surplus.
        let is_surplus = || self.lives.successor(child).is_none_or(|next| next.born - at > REACTION);
        let tests: [&dyn Fn(&FieldChange) -> bool; 2] = [&|field| drops(field, child), &|field| {
            if is_tracker { redirects(field) } else { shrinks(field) && is_surplus() }
        }];
        let telling = tests.iter().find_map(|test| {
            let alteration = alterations.iter().rfind(|it| it.wishes().any(test))?;
            Some(self.edits.deed(parent, alteration, alteration.wishes().filter(|it| test(it))))
        });
        telling.or_else(|| match &alterations[..] {
            [only] if !is_tracker && at - only.revision.time <= AT_ONCE && !only.wishes().all(shrinks) => {
                Some(self.edits.deed(parent, only, only.wishes()))
            }
            _ => None,
        })
    }

    /// An annotation of the parent's project or the child's, which somebody set just before its controller acted.
    pub fn switch_behind(&self, parent: &Life, child: &Life, at: Time) -> Option<Deed> {
        let is_switch = |field: &&FieldChange| {
            field.path.strip_prefix("metadata.annotations[\"").is_some_and(|key| {
                [parent, child].iter().any(|it| share_a_domain(key, &it.key.resource.group))
            })
        };
        self.edits
            .within(parent, Span::new(at - AT_ONCE, at + USUAL_DELIVERY), REVISIONS)
            .iter()
            .rev()
            .find_map(|alteration| {
                let fields: Vec<_> = alteration.fields.iter().filter(is_switch).collect();
                let deed = (!fields.is_empty()).then(|| self.edits.deed(parent, alteration, fields))?;
                deed.request
                    .as_ref()
                    .is_some_and(|it| !it.is_controller() || self.trackers.tool(it).is_some())
                    .then_some(deed)
            })
    }

    /// A change of labels that took a child's Namespace, or what it refers to, out of all that its parent selects.
    pub fn deselection(&self, parent: &Life, child: &Life, at: Time) -> Option<Motive> {
        let selectors = selectors("spec", &self.lives.body_at(parent, at)["spec"]);
        let references = child.shape().references.iter().take(10).flat_map(|it| self.ties.targets(child, it));
        let namespace =
            (!selectors.is_empty()).then(|| self.lives.named("namespaces", "", &child.key.namespace, at))?;
        namespace.into_iter().chain(references).find_map(|life| {
            let is_selected = |body: &Json| {
                let labels: BTreeMap<_, _> =
                    serde_json::from_value(body.value()["metadata"]["labels"].clone()).unwrap_or_default();
                selectors
                    .iter()
                    .any(|(it, of_namespaces)| *of_namespaces == life.is("namespaces") && it.matches(&labels))
            };
            let span = Span::new((at - SYNC).max(child.born), at + USUAL_DELIVERY);
            let alterations = self.edits.within(&life, span, REVISIONS);
            let last = alterations
                .iter()
                .rfind(|it| is_selected(&it.before) != it.revision.body.as_ref().is_some_and(is_selected));
            let last = last.filter(|it| is_selected(&it.before))?;
            let deed = self.edits.deed(
                &life,
                last,
                last.fields.iter().filter(|it| it.path.starts_with("metadata.labels")),
            );
            let mut motive = self.trace(&life, deed, Mechanism::Reference);
            motive.path.push(Hop::new(
                &parent.object,
                Mechanism::Owner,
                say!("no longer selected {}", &life.object),
            ));
            Some(Motive {
                statement: say!("{} no longer applied to it once {}", &parent.object, motive.statement),
                ..motive
            })
        })
    }

    /// As [`Motives::change_behind`], for a tracker or else for an object that it takes its source from.
    pub fn change_behind_sync(&self, tracker: &Life, child: &Life, at: Time) -> Option<(Rc<Life>, Deed)> {
        let own = self.lives.life(&tracker.id);
        let references =
            tracker.shape_at(at).references.iter().filter(|it| has_any(&it.field, &["source", "chart"]));
        let sources = references.take(5).flat_map(|it| self.ties.targets(tracker, it));
        own.into_iter()
            .chain(sources)
            .find_map(|life| Some((life.clone(), self.change_behind(&life, child, at, true)?)))
    }

    /// Tells of a change to `life`, and of each change above that a controller was passing down with it.
    pub fn trace(&self, life: &Rc<Life>, deed: Deed, mechanism: Mechanism) -> Motive {
        let mut motive = Motive::default();
        let mut next = Some((life.clone(), deed, mechanism));
        while let Some((life, deed, mechanism)) = next.take().filter(|_| motive.path.len() < MAX_HEIGHT) {
            next = self.above(&life, &deed);
            let is_relay =
                next.is_some() && deed.request.as_ref().is_none_or(|it| it.platform_part().is_some());
            let told = if is_relay { deed.effect() } else { say!("{} {}", deed.effect(), deed.when()) };
            motive.statement = match motive.path.is_empty() {
                true => told,
                false => motive.statement.and(say!(", after {}", told)),
            };
            motive.path.insert(
                0,
                Hop::new(&life.object, mechanism, say!("was changed {} ({})", deed.when(), deed.what())),
            );
            motive.evidence.extend(deed.citation.clone());
            motive.statement = motive.statement.and(self.fight_over(&life, &deed));
            motive.deed = Some(deed);
        }
        motive
    }

    fn above(&self, life: &Life, deed: &Deed) -> Option<(Rc<Life>, Deed, Mechanism)> {
        let request = deed.request.as_ref();
        if let Some(tracker) = request.and_then(|request| self.trackers.of(life, request)) {
            let (source, deed) = self.change_behind_sync(&tracker.life, life, deed.at)?;
            return Some((source, deed, Mechanism::Tracking));
        }
        let owner =
            self.ties.controller(life, deed.at).filter(|_| request.is_none_or(|it| it.is_controller()))?;
        let behind = match owner.is("deployments.apps") {
            true => self.behind_replica_set(&owner, life, deed),
            // Without its request, nothing shows that a change was the owner's controller's.
            false => request.and_then(|_| self.change_behind(&owner, life, deed.at, false)),
        };
        Some((owner, behind?, Mechanism::Owner))
    }

    /// A Deployment scales its ReplicaSet down as soon as it is scaled itself, or bit by bit in a rollout.
    fn behind_replica_set(&self, deployment: &Life, set: &Life, scaling: &Deed) -> Option<Deed> {
        if scaling.request.as_ref().is_some_and(|it| it.platform_part() != Some("deployment-controller")) {
            return None;
        }
        let alterations =
            self.edits.within(deployment, Span::new(set.born, scaling.at + USUAL_DELIVERY), REVISIONS);
        alterations.iter().rev().find_map(|alteration| {
            let is_fresh = scaling.at - alteration.revision.time <= AT_ONCE;
            let scaled = alteration.wishes().filter(|it| is_fresh && fewer_replicas(it).is_some());
            let fields: Vec<_> =
                scaled.chain(alteration.wishes().filter(|it| it.path.starts_with("spec.template"))).collect();
            (!fields.is_empty()).then(|| self.edits.deed(deployment, alteration, fields))
        })
    }

    fn fight_over(&self, life: &Life, deed: &Deed) -> Option<Statement> {
        let is_a_writer = deed
            .request
            .as_ref()
            .is_none_or(|it| it.is_controller() && it.platform_part() != Some("deployment-controller"));
        let generation = life.body()["metadata"]["generation"].as_u64().unwrap_or(0) as usize;
        if !is_a_writer || generation < REPEATS * 2 || life.is("replicasets.apps") {
            return None;
        }
        let around = Span::instant(deed.at).widened(LONGEST_ROUND * REPEATS as u32);
        let fights = fights(&self.edits, life, &self.edits.within(life, around, MAX_SEARCHED));
        let is_this = |fight: &&Fight| {
            fight.span.widened(SLOW_DELIVERY).contains(deed.at)
                && deed.fields.iter().any(|it| it.path == fight.path)
        };
        fights
            .iter()
            .find(is_this)
            .map(|fight| say!("; {} keep changing its {} back and forth", fight.writers(), &fight.path))
    }
}
