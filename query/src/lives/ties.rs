//! How one life is tied to others: by owner references, by references in its fields, and by labels.

use std::collections::HashSet;
use std::rc::Rc;

use kinquest_model::{GroupResource, LifeFilter, Link, ObjectKey, Owner, Ref, Reference, Source, Span, Time};

use super::life::Life;
use super::loader::Lives;
use super::mentions::share_a_domain;
use super::order::precedes;
use crate::record::{Chronicle, DEFINITIONS, SECOND, is_built_in};

/// How far a chain of owners or waits is followed.
pub const MAX_DEPTH: usize = 1_000;

/// These take the name of what they serve, so a label with that name does not point at them.
const NEVER_LABEL_PARENTS: [&str; 12] = [
    "clusterrolebindings",
    "clusterroles",
    "endpoints",
    "horizontalpodautoscalers",
    "ingresses",
    "leases",
    "networkpolicies",
    "poddisruptionbudgets",
    "rolebindings",
    "roles",
    "serviceaccounts",
    "services",
];

pub fn owner_reference(owner: &Owner, dependent: &Life) -> Ref {
    Ref {
        api_version: owner.api_version.clone(),
        kind: owner.kind.clone(),
        namespace: dependent.object.namespace.clone(),
        name: owner.name.clone(),
        uid: Some(owner.uid.clone()),
    }
}

/// The kind that a field's name hints at, in lower case: `secret` for `status.generatedSecretRef`.
fn hint(reference: &Reference) -> String {
    let field = reference.field.rsplit('.').next().unwrap_or_default();
    let stem = ["Refs", "Ref", "Name"].iter().find_map(|suffix| field.strip_suffix(suffix)).unwrap_or(field);
    stem.to_lowercase()
}

fn is_hinted(reference: &Reference, kind: &str) -> bool {
    match &reference.kind {
        Some(stated) => stated.eq_ignore_ascii_case(kind),
        None => {
            let (hint, kind) = (hint(reference), kind.to_lowercase());
            !hint.is_empty() && (hint.ends_with(&kind) || kind.ends_with(&hint))
        }
    }
}

/// Every reference that a life ever had.
pub fn references(life: &Life) -> Vec<&Reference> {
    let mut all: Vec<_> = life.turns.iter().flat_map(|turn| &turn.shape.references).collect();
    all.sort();
    all.dedup();
    all
}

pub fn has_owner(life: &Life, owner: &Life, at: Time) -> bool {
    life.shape_at(at).owners.iter().any(|it| it.uid == owner.id)
}

/// The label by which a life names another.
pub fn label_naming<'a>(life: &'a Life, parent: &Life) -> Option<&'a str> {
    let mut labels = life.turns.iter().flat_map(|turn| &turn.shape.labels);
    labels.find(|(_, value)| **value == parent.key.name).map(|(key, _)| key.as_str())
}

/// A label in a custom kind's own domain is no accident of naming.
pub fn is_named_by_own_label(life: &Life, parent: &Life) -> bool {
    let mut labels = life.shape().labels.iter().filter(|(_, value)| **value == parent.key.name);
    !is_built_in(&parent.key.resource)
        && labels.any(|(key, _)| share_a_domain(key, &parent.key.resource.group))
}

fn can_be_label_parent(life: &Life) -> bool {
    !(is_built_in(&life.key.resource) && NEVER_LABEL_PARENTS.contains(&life.key.resource.resource.as_str()))
}

fn linked_by(link: Link, alive: Span) -> LifeFilter {
    LifeFilter { link: Some(link), alive: Some(alive).filter(|it| *it != Span::ALL), ..LifeFilter::default() }
}

pub struct Ties {
    pub record: Rc<Chronicle>,
    pub lives: Rc<Lives>,
}

impl Ties {
    fn linked(&self, link: Link, alive: Span) -> Vec<Rc<Life>> {
        self.lives.matching(linked_by(link, alive))
    }

    /// The recorded owners that a life names at a moment, the controlling one first.
    pub fn owners(&self, life: &Life, at: Time) -> Vec<Rc<Life>> {
        let mut owners: Vec<_> = life.shape_at(at).owners.iter().collect();
        owners.sort_by_key(|owner| !owner.controller);
        owners
            .into_iter()
            .filter_map(|owner| self.lives.life(&owner.uid).or_else(|| self.requested_owner(life, owner)))
            .collect()
    }

    /// An owner that had gone before any list could show it, and of which only requests remain.
    fn requested_owner(&self, life: &Life, owner: &Owner) -> Option<Rc<Life>> {
        let resource = self
            .record
            .kinds()
            .resource(&owner.api_version, &owner.kind)
            .filter(|_| self.record.has_source(Source::Audit))?;
        let namespace =
            if self.record.kinds().is_cluster_scoped(resource) { "" } else { &life.key.namespace };
        let namesakes = self.lives.namesakes(&ObjectKey::new(resource.clone(), namespace, &owner.name));
        let by_time = || {
            namesakes
                .iter()
                .rfind(|it| it.born <= life.born + SECOND)
                .filter(|it| it.object.uid.is_none() && it.span().to >= life.born)
        };
        namesakes.iter().find(|it| it.id == owner.uid).or_else(by_time).cloned()
    }

    pub fn controller(&self, life: &Life, at: Time) -> Option<Rc<Life>> {
        self.lives.life(&life.shape_at(at).controller()?.uid)
    }

    /// The lives that ever named this one as an owner and existed in a span.
    pub fn dependents(&self, life: &Life, span: Span) -> Vec<Rc<Life>> {
        self.linked(Link::Owner(life.id.clone()), span)
    }

    /// Those that exist and name it as an owner at a moment.
    pub fn dependents_at(&self, life: &Life, at: Time) -> Vec<Rc<Life>> {
        let mut found = self.dependents(life, Span::instant(at));
        found.retain(|dependent| dependent.exists_at(at) && has_owner(dependent, life, at));
        found
    }

    /// The lives of its namespace whose name is the value of one of its labels, and that overlap it.
    pub fn label_parents(&self, life: &Life) -> Vec<Rc<Life>> {
        let mut values: Vec<_> = life.turns.iter().flat_map(|turn| turn.shape.labels.values()).collect();
        values.sort();
        values.dedup();
        let named = values
            .into_iter()
            .filter(|value| !value.is_empty())
            .flat_map(|value| self.called(&life.key.namespace, value));
        // Objects that share a name and a label, as a chart's do, are peers.
        let is_parent = |other: &Life| {
            let is_peer = other.key.name == life.key.name && label_naming(other, life).is_some();
            other.key != life.key
                && !is_peer
                && can_be_label_parent(other)
                && other.span().overlaps(life.span())
        };
        named.filter(|other| is_parent(other)).collect()
    }

    /// The lives that have its name as a label's value, and existed with it in a span.
    pub fn label_children(&self, life: &Life, span: Span) -> Vec<Rc<Life>> {
        if !can_be_label_parent(life) {
            return Vec::new();
        }
        let link = Link::Label { namespace: life.key.namespace.clone(), value: life.key.name.clone() };
        let mut found = self.linked(link, span);
        found.retain(|other| other.key != life.key && other.span().overlaps(life.span()));
        found
    }

    /// Its owners and label parents, then theirs, nearest first.
    pub fn ancestors(&self, life: &Life) -> Vec<Rc<Life>> {
        let parents = |life: &Life| {
            let owners = life
                .turns
                .iter()
                .flat_map(|turn| &turn.shape.owners)
                .filter_map(|it| self.lives.life(&it.uid));
            owners.chain(self.label_parents(life)).collect::<Vec<_>>()
        };
        let mut seen = HashSet::from([life.id.clone()]);
        let (mut ancestors, mut next) = (Vec::new(), parents(life));
        while !next.is_empty() && ancestors.len() < MAX_DEPTH {
            next.retain(|parent| seen.insert(parent.id.clone()));
            ancestors.extend(next.iter().cloned());
            next = next.iter().flat_map(|parent| parents(parent)).collect();
        }
        ancestors
    }

    /// Whether an owner of it, at any height, or its Namespace was being deleted by then.
    pub fn is_in_teardown(&self, life: &Life, by: Time) -> bool {
        let namespace = (!life.key.namespace.is_empty())
            .then(|| self.lives.named("namespaces", "", &life.key.namespace, life.born));
        let (mut above, mut seen) = (self.owners(life, by), HashSet::new());
        while !above.is_empty()
            && seen.len() < MAX_DEPTH
            && !above.iter().any(|owner| owner.is_deleted_by(by))
        {
            above = above.iter().flat_map(|owner| self.owners(owner, by)).collect();
            above.retain(|owner| seen.insert(owner.id.clone()));
        }
        above.iter().chain(&namespace.flatten()).any(|container| container.is_deleted_by(by))
    }

    fn called(&self, namespace: &str, name: &str) -> Vec<Rc<Life>> {
        self.lives.matching(LifeFilter {
            namespace: Some(namespace.to_owned()),
            name: Some(name.to_owned()),
            limit: Some(200),
            ..Default::default()
        })
    }

    /// The address that a reference points at. Where it states no kind, its field's name decides between
    /// the kinds that have an object of that name.
    pub fn target_key(&self, from: &Life, reference: &Reference) -> Option<ObjectKey> {
        let namespace = reference.namespace.as_deref().unwrap_or(&from.key.namespace);
        let mut found = self.called(namespace, &reference.name);
        if !namespace.is_empty() {
            found.extend(self.called("", &reference.name));
        }
        found.retain(|other| other.key != from.key);
        let by_uid = found.iter().find(|other| reference.uid.as_ref() == Some(&other.id));
        let by_kind = || {
            found
                .iter()
                .filter(|other| is_hinted(reference, &other.object.kind))
                .min_by_key(|it| it.key.namespace.is_empty())
        };
        let only = || {
            // A `…Name` may be any name, but among one operator's kinds it is likely to be an object's.
            let is_kin = |other: &Life| {
                other.key.resource.group == from.key.resource.group && !is_built_in(&other.key.resource)
            };
            let is_likely = |other: &Life| {
                reference.kind.is_none() && (!reference.field.ends_with("Name") || is_kin(other))
            };
            found.first().filter(|first| is_likely(first) && found.iter().all(|other| other.key == first.key))
        };
        match by_uid.or_else(by_kind).or_else(only) {
            Some(target) => Some(target.key.clone()),
            None => self.unrecorded_key(reference, namespace),
        }
    }

    fn unrecorded_key(&self, reference: &Reference, namespace: &str) -> Option<ObjectKey> {
        let hint = hint(reference);
        let common =
            ["secret", "configmap", "persistentvolumeclaim"].into_iter().find(|kind| hint.ends_with(kind));
        let resource: &GroupResource =
            match self.record.kinds().of_kind(reference.kind.as_deref().or(common)?) {
                [only] => only,
                several => several.iter().find(|resource| resource.group.is_empty())?,
            };
        let namespace = if self.record.kinds().is_cluster_scoped(resource) { "" } else { namespace };
        Some(ObjectKey::new(resource.clone(), namespace, &reference.name))
    }

    /// The lives that a reference has meant: those that overlap the referrer, or else the last one before it.
    pub fn targets(&self, from: &Life, reference: &Reference) -> Vec<Rc<Life>> {
        let Some(key) = self.target_key(from, reference) else { return Vec::new() };
        let namesakes = self.lives.namesakes(&key);
        let meant = || namesakes.iter().filter(|it| reference.uid.as_ref().is_none_or(|uid| *uid == it.id));
        let overlapping: Vec<_> =
            meant().filter(|target| target.span().overlaps(from.span())).cloned().collect();
        match overlapping.is_empty() {
            true => meant().rfind(|target| target.born <= from.born).cloned().into_iter().collect(),
            false => overlapping,
        }
    }

    /// The lives that existed in a span and have referred to this one, each with the reference.
    pub fn referrers(&self, life: &Life, span: Span) -> Vec<(Rc<Life>, Reference)> {
        self.each_referrer(life, span).collect()
    }

    /// The same, each read only when it is reached. Every pod refers to its namespace's root certificate.
    pub fn each_referrer(&self, life: &Life, span: Span) -> impl Iterator<Item = (Rc<Life>, Reference)> {
        let link = Link::Reference { namespace: life.key.namespace.clone(), name: life.key.name.clone() };
        self.lives.each_matching(linked_by(link, span)).filter_map(move |referrer| {
            let named = references(&referrer).into_iter().filter(|reference| reference.name == life.key.name);
            let mut meaning =
                named.filter(|it| self.targets(&referrer, it).iter().any(|target| **target == *life));
            let reference = meaning.next()?.clone();
            drop(meaning);
            Some((referrer, reference))
        })
    }

    /// The CRD of a life, if it was being deleted at a moment.
    pub fn deleted_definition(&self, life: &Life, at: Time) -> Option<Rc<Life>> {
        let definition = (!is_built_in(&life.key.resource))
            .then(|| self.lives.named(DEFINITIONS, "", &life.key.resource.to_string(), at));
        definition.flatten().filter(|definition| precedes(definition, life, at))
    }

    /// The top of a chain of controlling owners; an owner that was not recorded ends it.
    pub fn topmost_owner(&self, life: &Rc<Life>, at: Time) -> Option<Ref> {
        let (mut current, mut top) = (life.clone(), None);
        for _ in 0..MAX_DEPTH {
            let shape = current.shape_at(at);
            // A static pod's mirror is owned by its Node, which is no workload.
            let Some(owner) = shape.controller().or(shape.owners.first()).filter(|it| it.kind != "Node")
            else {
                break;
            };
            let Some(recorded) = self.lives.life(&owner.uid) else {
                return Some(owner_reference(owner, &current));
            };
            top = Some(recorded.object.clone());
            current = recorded;
        }
        top
    }
}
