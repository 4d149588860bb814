//! What the API server does with a request. An end-to-end test holds this against a real one.

use std::rc::Rc;
use std::time::Duration;

use kinquest_model::{Change, Time};

use super::{
    Action, CONTENTS, Call, Edit, FOREGROUND, Field, INSTANCES, Key, Kind, Manager, ORPHAN, Object, Options,
    State, Uid,
};

const POD_GRACE: u64 = 30;

#[derive(Clone, Default)]
pub struct Server {
    pub objects: Vec<Rc<State>>,
    version: u64,
    lives: usize,
    events: Vec<Event>,
}

/// What a watch shows.
#[derive(Clone, Debug)]
pub struct Event {
    pub change: Change,
    pub state: Rc<State>,
    /// What changed. The last state of an object does not show the finalizer's removal that let it go.
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug)]
pub enum Reply {
    Object(u16, Rc<State>),
    /// A Status with the UID of what was removed at once.
    Removed(Uid),
    Success(u16),
    /// What a `deletecollection` selected, as it was before.
    List(Vec<Rc<State>>),
    Refused(u16, &'static str),
}

impl Reply {
    pub fn code(&self) -> u16 {
        match self {
            Reply::Object(code, _) | Reply::Success(code) | Reply::Refused(code, _) => *code,
            Reply::Removed(_) | Reply::List(_) => 200,
        }
    }
}

impl Server {
    pub fn get(&self, key: &Key) -> Option<&Rc<State>> {
        self.objects.iter().find(|object| object.key == *key)
    }

    /// `read` is what the sender last read, and `program` its default field manager.
    pub fn handle(
        &mut self,
        call: &Call,
        read: Option<&Object>,
        program: &'static str,
        now: Time,
    ) -> (Reply, Vec<Event>) {
        let manager = Manager {
            name: call.field_manager().unwrap_or(program),
            applies: matches!(call.action, Action::Apply(_)),
            subresource: call.subresource(),
        };
        if !call.is_dry_run {
            let reply = self.act(call, read, manager, now);
            return (reply, std::mem::take(&mut self.events));
        }
        let mut rehearsal = self.clone();
        let reply = match rehearsal.act(call, read, manager, now) {
            Reply::Object(code, state) => {
                let version = self.get(&call.key).map_or(0, |stored| stored.version);
                Reply::Object(code, State::of(Object { version, ..Object::clone(&state) }))
            }
            other => other,
        };
        self.lives = rehearsal.lives;
        (reply, Vec::new())
    }

    fn act(&mut self, call: &Call, read: Option<&Object>, manager: Manager, now: Time) -> Reply {
        match (&call.action, self.get(&call.key).cloned()) {
            (Action::Create(_), Some(taken)) if taken.is_stamped() => {
                Reply::Refused(409, "object is being deleted: it already exists")
            }
            (Action::Create(_), Some(_)) => Reply::Refused(409, "it already exists"),
            (Action::Create(object), None) => self.create(Object::clone(object), manager, now),
            (Action::Apply(spec), None) => {
                self.create(Object { spec: *spec, ..Object::new(call.key.clone()) }, manager, now)
            }
            (Action::Sweep(selector), _) => {
                let mut victims = self.objects.clone();
                victims.retain(|it| {
                    (it.key.kind, it.key.namespace) == (call.key.kind, call.key.namespace)
                        && selector.matches(it)
                });
                victims.sort_by_key(|victim| victim.key.name.clone());
                victims.iter().for_each(|victim| drop(self.delete(victim.clone(), Options::default(), now)));
                Reply::List(victims)
            }
            // OpenShift keeps no Projects: its API server passes the deletion on to the Namespace.
            (Action::Delete(_), None) if call.key.kind == Kind::Project => Reply::Success(200),
            (_, None) => Reply::Refused(404, "not found"),
            (Action::Update(_), Some(old)) if read.is_none_or(|read| read.version != old.version) => {
                Reply::Refused(409, "the object has been modified")
            }
            (Action::Apply(spec), Some(old)) => self.write(&old, Edit::Spec(*spec), manager, now),
            (Action::Patch(edit) | Action::Update(edit), Some(old)) => self.write(&old, *edit, manager, now),
            (Action::Delete(options), Some(old)) => self.delete(old, *options, now),
            (Action::Evict, Some(mut pod)) => {
                if !pod.is_evicted {
                    let marked = Object { is_evicted: true, ..Object::clone(&pod) };
                    pod = self.store(Change::Modified, marked, vec![Field::Disruption]);
                }
                self.delete(pod, Options::default(), now);
                Reply::Success(201)
            }
        }
    }

    fn create(&mut self, mut object: Object, manager: Manager, now: Time) -> Reply {
        let Key { kind, namespace, .. } = object.key;
        let is_open = |key: Key| self.get(&key).is_some_and(|container| !container.is_stamped());
        if !namespace.is_empty() && !is_open(Kind::Namespace.at("", namespace)) {
            return Reply::Refused(
                403,
                "unable to create new content in the namespace because it is being terminated",
            );
        } else if kind == Kind::Cart && !is_open(Kind::Definition.at("", "carts.example.com")) {
            return Reply::Refused(405, "create not allowed while custom resource definition is terminating");
        }
        self.lives += 1;
        (object.uid, object.created) = (Uid(self.lives), now.whole_second());
        object.generation = u32::from(kind.has_generation());
        if object.is_generated {
            object.key.name = format!("{}{:05}", object.key.name, self.lives).into();
        }
        object.finalizers.extend((kind == Kind::Namespace).then_some(CONTENTS));
        let mut fields = vec![Field::Spec, Field::Tier];
        fields.extend(matches!(kind, Kind::Deployment | Kind::ReplicaSet).then_some(Field::Replicas));
        fields.extend(object.owner.as_ref().map(|_| Field::Owner));
        fields.extend(object.finalizers.iter().map(|name| Field::Finalizer(name)));
        object.managed.record(manager, now, &[], &fields);
        Reply::Object(201, self.store(Change::Added, object, fields))
    }

    fn write(&mut self, old: &Rc<State>, edit: Edit, manager: Manager, now: Time) -> Reply {
        let mut new = Object::clone(old);
        edit.apply(&mut new);
        if manager.applies {
            new.tier = "new";
        }
        if old.is_stamped() && new.finalizers.len() > old.finalizers.len() {
            return Reply::Refused(422, "no new finalizers can be added if the object is being deleted");
        }
        let changed = old.differences(&new);
        let set = match manager.applies {
            true => vec![Field::Spec, Field::Tier],
            false => changed.iter().copied().filter(|field| edit.sets(*field)).collect(),
        };
        new.managed.record(manager, now, &changed, &set);
        if new.generation > 0 && (changed.contains(&Field::Spec) || changed.contains(&Field::Replicas)) {
            new.generation += 1;
        }
        Reply::Object(
            200,
            if new == ***old {
                old.clone()
            } else if new.is_stamped() && !new.is_held() {
                self.store(Change::Deleted, Object::clone(old), changed);
                State::of(new)
            } else {
                self.store(Change::Modified, new, changed)
            },
        )
    }

    fn delete(&mut self, old: Rc<State>, options: Options, now: Time) -> Reply {
        if options.uid.is_some_and(|uid| uid != old.uid) {
            return Reply::Refused(409, "Precondition failed: the UID in the precondition does not match");
        }
        let (mut new, kind) = (Object::clone(&old), old.key.kind);
        match (old.deadline, options.grace) {
            (Some(deadline), Some(0)) if old.grace > 0 => {
                new.deadline = Some((deadline - Duration::from_secs(old.grace)).max(now.whole_second()));
                new.grace = 0;
            }
            (Some(_), _) => return Reply::Object(200, old),
            (None, grace) => {
                new.finalizers
                    .extend(options.policy.map(|it| if it == "Orphan" { ORPHAN } else { FOREGROUND }));
                new.finalizers.extend((kind == Kind::Definition).then_some(INSTANCES));
                if kind != Kind::Pod && !new.is_held() {
                    return Reply::Removed(self.store(Change::Deleted, new, Vec::new()).uid);
                }
                let runs = kind == Kind::Pod && old.phase != "Succeeded";
                new.grace = if runs { grace.unwrap_or(POD_GRACE) } else { 0 };
                new.deadline = Some(now.whole_second() + Duration::from_secs(new.grace));
                new.generation += u32::from(new.generation > 0);
            }
        }
        let changed = old.differences(&new);
        let stamped = self.store(Change::Modified, new, changed);
        match stamped.is_held() {
            true => Reply::Object(200, stamped),
            false => Reply::Object(200, self.store(Change::Deleted, Object::clone(&stamped), Vec::new())),
        }
    }

    fn store(&mut self, change: Change, object: Object, fields: Vec<Field>) -> Rc<State> {
        self.version += 1;
        let state = State::of(Object { version: 1000 + self.version, ..object });
        match (change, self.objects.iter().position(|old| old.uid == state.uid)) {
            (Change::Deleted, Some(position)) => drop(self.objects.remove(position)),
            (_, Some(position)) => self.objects[position] = state.clone(),
            (_, None) => self.objects.push(state.clone()),
        }
        self.events.push(Event { change, state: state.clone(), fields });
        state
    }
}
