//! Requests, as clients mean them and as they go over the wire.

use super::{CONTENTS, Field, INSTANCES, Key, Kind, Object, Uid, Who, quoted};

#[derive(Clone, Debug)]
pub struct Call {
    pub by: Who,
    pub key: Key,
    pub action: Action,
    pub is_dry_run: bool,
    /// For a deletion that is part of a cascade: the life whose deletion it follows from.
    pub because: Option<Uid>,
}

#[derive(Clone, Debug)]
pub enum Action {
    Create(Box<Object>),
    /// Server-side apply of a manifest with this spec, which creates what is missing.
    Apply(u32),
    Patch(Edit),
    /// A PUT of what its sender last read, with an edit.
    Update(Edit),
    Delete(Options),
    Sweep(Selector),
    Evict,
}

#[derive(Clone, Copy, Debug)]
pub enum Edit {
    Spec(u32),
    Replicas(u32),
    Tier(&'static str),
    Status(u32),
    Phase(&'static str),
    Add(&'static str),
    Remove(&'static str),
    Disown,
    /// What a reconciler sends when all is as it wants.
    Nothing,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// `Foreground` or `Orphan`.
    pub policy: Option<&'static str>,
    pub grace: Option<u64>,
    pub uid: Option<Uid>,
}

#[derive(Clone, Copy, Debug)]
pub enum Selector {
    All,
    Tier(&'static str),
    Phase(&'static str),
    NotNamed(&'static str),
}

impl Selector {
    pub fn matches(self, object: &Object) -> bool {
        match self {
            Selector::All => true,
            Selector::Tier(tier) => object.tier == tier,
            Selector::Phase(phase) => object.phase == phase,
            Selector::NotNamed(name) => &*object.key.name != name,
        }
    }
}

impl Edit {
    pub fn apply(self, object: &mut Object) {
        match self {
            Edit::Spec(spec) => object.spec = spec,
            Edit::Replicas(replicas) => object.replicas = replicas,
            Edit::Tier(tier) => object.tier = tier,
            Edit::Status(status) => object.status = status,
            Edit::Phase(phase) => object.phase = phase,
            Edit::Add(name) => object.finalizers.extend((!object.has(name)).then_some(name)),
            Edit::Remove(name) => object.finalizers.retain(|held| *held != name),
            Edit::Disown => object.owner = None,
            Edit::Nothing => {}
        }
    }

    /// Whether a field that it changes is there afterwards.
    pub fn sets(self, field: Field) -> bool {
        !matches!((self, field), (Edit::Remove(_), _) | (_, Field::Owner))
    }

    fn merge_patch(self, after: &Object) -> String {
        match (self, after.key.kind) {
            (Edit::Spec(spec), Kind::ConfigMap | Kind::Secret) => {
                format!(r#"{{"data":{{"level":"{spec:04}"}}}}"#)
            }
            (Edit::Spec(spec), Kind::Cart) => format!(r#"{{"spec":{{"size":{spec}}}}}"#),
            (Edit::Spec(spec), _) => format!(r#"{{"spec":{{"minReadySeconds":{spec}}}}}"#),
            (Edit::Replicas(replicas), _) => format!(r#"{{"spec":{{"replicas":{replicas}}}}}"#),
            (Edit::Tier(tier), _) => format!(r#"{{"metadata":{{"labels":{{"tier":"{tier}"}}}}}}"#),
            (Edit::Status(step), _) => format!(r#"{{"status":{{"collisionCount":{step}}}}}"#),
            (Edit::Phase(phase), _) => format!(r#"{{"status":{{"phase":"{phase}"}}}}"#),
            (Edit::Add(_) | Edit::Remove(_), _) => {
                format!(r#"{{"metadata":{{"finalizers":[{}]}}}}"#, quoted(after.finalizers.iter()))
            }
            (Edit::Disown, _) => r#"{"metadata":{"ownerReferences":null}}"#.to_owned(),
            (Edit::Nothing, _) => "{}".to_owned(),
        }
    }
}

impl Who {
    pub fn calls(self, key: &Key, action: Action) -> Call {
        Call { by: self, key: key.clone(), action, is_dry_run: false, because: None }
    }

    pub fn creates(self, object: Object) -> Call {
        self.calls(&object.key.clone(), Action::Create(Box::new(object)))
    }

    pub fn patches(self, key: &Key, edit: Edit) -> Call {
        self.calls(key, Action::Patch(edit))
    }

    pub fn deletes(self, key: &Key) -> Call {
        self.calls(key, Action::Delete(Options::default()))
    }

    pub fn sweeps(self, key: &Key, selector: Selector) -> Call {
        self.calls(&key.collection(), Action::Sweep(selector))
    }
}

impl Call {
    pub fn dry(self) -> Call {
        Call { is_dry_run: true, ..self }
    }

    pub fn because_of(self, parent: Uid) -> Call {
        Call { because: Some(parent), ..self }
    }

    pub fn is_deletion(&self) -> bool {
        matches!(self.action, Action::Delete(_) | Action::Sweep(_) | Action::Evict)
    }

    pub fn verb(&self) -> &'static str {
        match self.action {
            Action::Create(_) | Action::Evict => "create",
            Action::Apply(_) | Action::Patch(_) => "patch",
            Action::Update(_) => "update",
            Action::Delete(_) => "delete",
            Action::Sweep(_) => "deletecollection",
        }
    }

    pub fn subresource(&self) -> &'static str {
        match self.action {
            Action::Patch(edit) | Action::Update(edit) => match edit {
                Edit::Status(_) | Edit::Phase(_) | Edit::Remove(INSTANCES) => "status",
                Edit::Remove(CONTENTS) => "finalize",
                _ => "",
            },
            Action::Evict => "eviction",
            _ => "",
        }
    }

    /// The field manager that the request names, as kubectl's do.
    pub fn field_manager(&self) -> Option<&'static str> {
        match self.action {
            Action::Apply(_) if self.by.uses_kubectl() => Some("kubectl"),
            Action::Apply(_) => Some("applier"),
            _ if !self.by.uses_kubectl() || self.is_deletion() => None,
            Action::Create(_) => Some("kubectl-create"),
            Action::Update(_) => Some("kubectl-replace"),
            _ => Some("kubectl-patch"),
        }
    }

    pub fn uri(&self) -> String {
        let mut query = form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(self.field_manager().map(|manager| ("fieldManager", manager)));
        query.extend_pairs(match self.action {
            Action::Apply(_) => Some(("force", "true".to_owned())),
            Action::Sweep(Selector::Tier(tier)) => Some(("labelSelector", format!("tier={tier}"))),
            Action::Sweep(Selector::Phase(phase)) => Some(("fieldSelector", format!("status.phase={phase}"))),
            Action::Sweep(Selector::NotNamed(name)) => {
                Some(("fieldSelector", format!("metadata.name!={name}")))
            }
            _ => None,
        });
        // A deletion has it in its body.
        query.extend_pairs((self.is_dry_run && !self.is_deletion()).then_some(("dryRun", "All")));
        let is_create = matches!(self.action, Action::Create(_));
        let mut uri = if is_create { self.key.collection().path() } else { self.key.path() };
        for (separator, part) in [("/", self.subresource()), ("?", &query.finish())] {
            uri.extend([separator, part].into_iter().filter(|_| !part.is_empty()));
        }
        uri
    }

    /// `read` is the object as its sender last read it.
    pub fn body(&self, read: Option<&Object>) -> String {
        let edited = |edit: Edit| {
            let mut object = read.cloned().unwrap_or_else(|| Object::new(self.key.clone()));
            edit.apply(&mut object);
            object
        };
        match &self.action {
            Action::Create(object) => object.json(false),
            Action::Apply(spec) => Object { spec: *spec, ..Object::new(self.key.clone()) }.json(false),
            Action::Patch(edit) => edit.merge_patch(&edited(*edit)),
            Action::Update(edit) => edited(*edit).json(false),
            Action::Delete(options) => self.delete_options(*options),
            Action::Sweep(_) => self.delete_options(Options::default()),
            Action::Evict => format!(
                r#"{{"kind":"Eviction","apiVersion":"policy/v1","metadata":{{"name":"{}"}},"deleteOptions":{}}}"#,
                self.key.name,
                self.delete_options(Options::default())
            ),
        }
    }

    fn delete_options(&self, Options { policy, grace, uid }: Options) -> String {
        let fields = [
            policy.map(|policy| format!(r#","propagationPolicy":"{policy}""#)),
            grace.map(|grace| format!(r#","gracePeriodSeconds":{grace}"#)),
            uid.map(|uid| format!(r#","preconditions":{{"uid":"{uid}"}}"#)),
            self.is_dry_run.then(|| r#","dryRun":["All"]"#.to_owned()),
        ];
        format!(
            r#"{{"kind":"DeleteOptions","apiVersion":"v1"{}}}"#,
            String::from_iter(fields.into_iter().flatten())
        )
    }
}
