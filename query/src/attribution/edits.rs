//! What was changed in an object, and by whom, for the rules that look for the write behind a symptom.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use kinquest_model::answer::{Citation, EntryKind, Fact, FieldChange, Statement};
use kinquest_model::{Change, Json, Pick, Ref, Request, Revision, Span, Time, say};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::authors::Authors;
use crate::fields;
use crate::lives::{Creations, Life, LifeId, change_manager, cite, has_any};
use crate::memo::Memo;
use crate::record::{Chronicle, Reading};

/// How many revisions are searched for the write that set a field.
pub const MAX_SEARCHED: usize = 200;

/// What one revision changed, apart from the server's bookkeeping.
pub struct Alteration {
    pub revision: Revision,
    pub fields: Rc<[FieldChange]>,
    pub before: Json,
}

impl Alteration {
    pub fn field(&self, path: &str) -> Option<&FieldChange> {
        self.fields.iter().find(|field| field.path == path)
    }

    /// Its changes to what the object asks for: all but its metadata and its status.
    pub fn wishes(&self) -> impl Iterator<Item = &FieldChange> {
        self.fields.iter().filter(|it| !it.path.starts_with("metadata.") && !it.path.starts_with("status"))
    }
}

/// A write that a finding lays at somebody's door.
#[derive(Clone)]
pub struct Deed {
    pub object: Ref,
    pub kind: EntryKind,
    pub at: Time,
    pub request: Option<Rc<Request>>,
    pub manager: Option<String>,
    pub fields: Vec<FieldChange>,
    pub citation: Option<Citation>,
}

impl Deed {
    /// ` by USER`, or the field manager where no request is known, or nothing.
    pub fn by(&self) -> Statement {
        match (&self.request, &self.manager) {
            (Some(request), _) => say!(" by {}", Fact::user(request.username())),
            (None, Some(manager)) => say!(" (field manager {})", manager),
            (None, None) => Statement::default(),
        }
    }

    /// `at TIME by USER`.
    pub fn when(&self) -> Statement {
        say!("at {}{}", self.at, self.by())
    }

    /// The fields, with their values where those are short and can be no credential.
    pub fn what(&self) -> Fact {
        let is_plain = |field: &FieldChange| {
            let is_short =
                |value: &Value| !value.is_object() && !value.is_array() && value.to_string().len() <= 80;
            [&field.before, &field.after].into_iter().flatten().all(is_short)
                && !has_any(
                    field.path.trim_start_matches("metadata"),
                    &["data", "env", "value", "args", "command"],
                )
        };
        Fact::list(
            self.fields
                .iter()
                .map(|it| if is_plain(it) { Fact::from(it.clone()) } else { Fact::from(&it.path) }),
        )
    }

    /// A clause such as "Deployment/web was scaled down from 2 to 1".
    pub fn effect(&self) -> Statement {
        let scaled = self.fields.iter().find_map(fewer_replicas);
        match (self.kind, scaled) {
            (EntryKind::Created, _) => say!("{} was created", &self.object),
            (EntryKind::Deleted, _) => say!("{} was deleted", &self.object),
            (_, Some((old, new))) => {
                say!("{} was scaled down from {} to {}", &self.object, old.to_string(), new.to_string())
            }
            _ if self.fields.iter().all(is_pod_template) => {
                say!("{} began rolling out a new pod template ({})", &self.object, self.what())
            }
            _ => say!("{} was changed ({})", &self.object, self.what()),
        }
    }
}

/// The old and the new count, where a change lowers it.
pub fn fewer_replicas(field: &FieldChange) -> Option<(i64, i64)> {
    let counts = field.before.as_ref()?.as_i64().zip(field.after.as_ref()?.as_i64());
    counts.filter(|(old, new)| field.path == "spec.replicas" && new < old)
}

pub fn is_pod_template(field: &FieldChange) -> bool {
    [
        "spec.template.spec.containers",
        "spec.template.spec.initContainers",
        "spec.template.spec.volumes",
        "spec.template.metadata.annotations",
    ]
    .iter()
    .any(|part| field.path.starts_with(part))
}

/// An object's top-level fields and the telling parts of its metadata, unparsed, since most stay the same.
/// Each key says whether it is of the metadata.
type Parts<'a> = BTreeMap<(bool, String), &'a RawValue>;

/// The object with only those of its parts that the other does not have as they are.
fn differing(own: &Parts<'_>, other: &Parts<'_>) -> Value {
    let mut body = json!({"metadata": {}});
    for (part, text) in
        own.iter().filter(|(part, text)| other.get(part).is_none_or(|it| it.get() != text.get()))
    {
        let parent = if part.0 { &mut body["metadata"] } else { &mut body };
        parent[&part.1] = serde_json::from_str(text.get()).unwrap_or_default();
    }
    body
}

fn parts(body: &Json) -> Parts<'_> {
    let split = |text| serde_json::from_str::<BTreeMap<String, &RawValue>>(text).unwrap_or_default();
    let mut top = split(body.text());
    let mut metadata = top.remove("metadata").map(|it| split(it.get())).unwrap_or_default();
    metadata.retain(|field, _| ["labels", "annotations", "ownerReferences"].contains(&field.as_str()));
    top.retain(|field, _| field != "kind" && field != "apiVersion");
    let top = top.into_iter().map(|(field, value)| ((false, field), value));
    top.chain(metadata.into_iter().map(|(field, value)| ((true, field), value))).collect()
}

pub struct Edits {
    pub record: Rc<Chronicle>,
    pub creations: Rc<Creations>,
    pub authors: Rc<Authors>,
    /// Between two positions.
    differences: Memo<(LifeId, u64, u64), Rc<[FieldChange]>>,
}

impl Edits {
    pub fn new(record: Rc<Chronicle>, creations: Rc<Creations>, authors: Rc<Authors>) -> Edits {
        Edits { record, creations, authors, differences: Memo::default() }
    }

    /// What the latest `limit` revisions in a span changed, oldest first.
    pub fn within(&self, life: &Life, span: Span, limit: usize) -> Vec<Alteration> {
        let mut revisions = self.record.revisions(&life.id, Pick::Within { span, limit: limit + 1 });
        let first = revisions.first().filter(|it| revisions.len() <= limit && it.change != Change::Added);
        if let Some((time, position)) = first.map(|it| (it.time, it.position())) {
            let earlier = self.record.revisions(&life.id, Pick::At(time.shifted(-1))).pop();
            revisions.splice(0..0, earlier.filter(|it| it.position() < position));
        }
        revisions.retain(|it| it.change != Change::Deleted && it.body.is_some());
        let states: Vec<_> = revisions
            .iter()
            .filter_map(|it| Some((it, it.body.as_ref()?)))
            .map(|(it, body)| (it, body, LazyCell::new(|| parts(body))))
            .collect();
        let pairs = states
            .iter()
            .zip(states.iter().skip(1))
            .filter(|(_, (revision, ..))| span.contains(revision.time));
        let alterations = pairs.map(|((earlier, before, old), (revision, _, new))| Alteration {
            revision: (*revision).clone(),
            fields: self.differences.get(&(life.id.clone(), earlier.position(), revision.position()), || {
                fields::changes(&differing(old, new), &differing(new, old)).into()
            }),
            before: (*before).clone(),
        });
        alterations.collect()
    }

    /// Who made an alteration, as far as it concerns these fields.
    pub fn deed<'a>(
        &self,
        life: &Life,
        alteration: &Alteration,
        fields: impl IntoIterator<Item = &'a FieldChange>,
    ) -> Deed {
        let revision = &alteration.revision;
        let request = self.authors.maker(life, revision);
        let after = revision.body.as_ref().filter(|_| request.is_none() && revision.is_prompt());
        Deed {
            object: life.object.clone(),
            kind: EntryKind::Changed,
            at: request.as_ref().map_or(revision.time, |it| it.received),
            manager: after.and_then(|after| change_manager(&alteration.before.value(), &after.value())),
            fields: fields.into_iter().cloned().collect(),
            citation: Some(
                request
                    .as_ref()
                    .map_or_else(|| cite(life, revision, "the change"), |it| it.cite(&life.object)),
            ),
            request,
        }
    }

    pub fn creation(&self, life: &Life) -> Option<Deed> {
        let request = self.creations.of(life);
        life.is_birth_known.then(|| Deed {
            object: life.object.clone(),
            kind: EntryKind::Created,
            at: request.as_ref().map_or(life.born, |it| it.received),
            request,
            manager: None,
            fields: Vec::new(),
            citation: self.authors.cite_creation(life),
        })
    }

    /// The last write by a moment to a field that passes a test. That is the creation only where the record
    /// shows that nothing changed such a field since.
    pub fn last(&self, life: &Life, by: Time, is_wanted: impl Fn(&FieldChange) -> bool) -> Option<Deed> {
        let alterations = self.within(life, Span::new(Time::MIN, by), MAX_SEARCHED);
        match alterations.iter().rfind(|it| it.fields.iter().any(&is_wanted)) {
            Some(last) => Some(self.deed(life, last, last.fields.iter().filter(|it| is_wanted(it)))),
            None => {
                let is_whole =
                    life.turns.first()?.revision.change == Change::Added && alterations.len() < MAX_SEARCHED;
                self.creation(life).filter(|_| is_whole)
            }
        }
    }
}
