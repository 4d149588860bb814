//! What each controller would do next about an object.

use super::{
    Action, BACKUP, CLEANUP, CONTENTS, Call, Edit, FOREGROUND, INSTANCES, Kind, ORPHAN, Object, Options,
    Selector, Server, Who,
};

/// How this history's operators are written.
#[derive(Clone, Copy, Debug)]
pub struct Habits {
    /// They send whole objects, and no patches.
    pub updates: bool,
    /// The operator adds its own finalizer, where no manifest or front end has.
    pub adds_finalizer: bool,
    /// It deletes what it made, and does not leave that to the garbage collector.
    pub cleans_up: bool,
    /// The helper holds every Cart too.
    pub backs_up: bool,
}

/// The controllers that may have something to do about an object.
pub fn concerned(object: &Object) -> impl Iterator<Item = Who> + use<> {
    let own = match object.key.kind {
        Kind::Namespace => Some(Who::NamespaceController),
        Kind::Definition => Some(Who::ApiServer),
        Kind::Deployment => Some(Who::DeploymentController),
        Kind::ReplicaSet => Some(Who::ReplicaSetController),
        Kind::Pod => Some(Who::Kubelet),
        Kind::Cart => Some(Who::Operator),
        _ => None,
    };
    let helper = (object.key.kind == Kind::Cart || object.has(BACKUP)).then_some(Who::Helper);
    let collector = (object.owner.is_some() || object.is_stamped()).then_some(Who::GarbageCollector);
    [own, helper, collector].into_iter().flatten()
}

pub fn wish(who: Who, object: &Object, server: &Server, habits: Habits) -> Option<Call> {
    let view = View { who, object, server, habits };
    match who {
        Who::GarbageCollector => view.collect(),
        Who::NamespaceController => view.empty_namespace(),
        Who::ApiServer => view.remove_instances(),
        Who::DeploymentController => view.deploy(),
        Who::ReplicaSetController => view.replicate(),
        Who::Kubelet => view.run_pod(),
        Who::Operator => view.operate(),
        _ => view.back_up(),
    }
}

struct View<'a> {
    who: Who,
    object: &'a Object,
    server: &'a Server,
    habits: Habits,
}

impl View<'_> {
    fn all(&self) -> impl Iterator<Item = &Object> {
        self.server.objects.iter().map(|state| &***state)
    }

    fn children(&self) -> impl Iterator<Item = &Object> {
        self.all().filter(|it| it.owner.as_ref().is_some_and(|(_, uid)| *uid == self.object.uid))
    }

    fn patch(&self, edit: Edit) -> Option<Call> {
        Some(self.who.patches(&self.object.key, edit))
    }

    fn update(&self, edit: Edit) -> Option<Call> {
        Some(self.who.calls(&self.object.key, Action::Update(edit)))
    }

    fn edit(&self, edit: Edit) -> Option<Call> {
        if self.habits.updates { self.update(edit) } else { self.patch(edit) }
    }

    fn delete(&self, target: &Object, options: Options) -> Call {
        self.who.calls(&target.key, Action::Delete(Options { uid: Some(target.uid), ..options }))
    }

    /// A child whose name is free.
    fn make(&self, child: Object) -> Option<Call> {
        self.server.get(&child.key).is_none().then(|| self.who.creates(child.owned_by(self.object)))
    }

    fn collect(&self) -> Option<Call> {
        let child = self.children().next();
        match (self.object.has(FOREGROUND), self.object.has(ORPHAN), child) {
            (true, _, None) => return self.patch(Edit::Remove(FOREGROUND)),
            (_, true, None) => return self.patch(Edit::Remove(ORPHAN)),
            (_, true, Some(child)) => return Some(self.who.patches(&child.key, Edit::Disown)),
            _ => {}
        }
        let (_, uid) = self.object.owner.as_ref().filter(|_| !self.object.is_stamped())?;
        let owner = self.all().find(|it| it.uid == *uid);
        let policy = owner.and(child).map(|_| "Foreground");
        let collected =
            || self.delete(self.object, Options { policy, ..Options::default() }).because_of(*uid);
        owner.is_none_or(|owner| owner.has(FOREGROUND)).then(collected)
    }

    fn empty_namespace(&self) -> Option<Call> {
        self.object.deadline?;
        let contents = || self.all().filter(|it| *it.key.namespace == *self.object.key.name);
        let has_pods = contents().any(|it| it.key.kind == Kind::Pod);
        match contents().find(|it| !it.is_stamped() && (it.key.kind == Kind::Pod || !has_pods)) {
            Some(next) => Some(self.who.sweeps(&next.key, Selector::All).because_of(self.object.uid)),
            None => self.update(Edit::Remove(CONTENTS)).filter(|_| contents().next().is_none()),
        }
    }

    fn remove_instances(&self) -> Option<Call> {
        self.object.deadline?;
        let instances = || self.all().filter(|it| it.key.kind == Kind::Cart);
        match instances().find(|it| !it.is_stamped()) {
            Some(next) => Some(self.who.sweeps(&next.key, Selector::All).because_of(self.object.uid)),
            None => self.update(Edit::Remove(INSTANCES)).filter(|_| instances().next().is_none()),
        }
    }

    fn deploy(&self) -> Option<Call> {
        let Object { key, replicas, status, generation, .. } = self.object;
        match self.children().next() {
            _ if self.object.is_stamped() => None,
            None => {
                let set = Object::new(Kind::ReplicaSet.at(key.namespace, &format!("{}-5d9c", key.name)));
                self.make(Object { replicas: *replicas, ..set })
            }
            Some(set) if set.replicas != *replicas => {
                Some(self.who.calls(&set.key, Action::Update(Edit::Replicas(*replicas))))
            }
            // Each edit is followed by two status writes.
            Some(_) => (*status < generation * 2).then(|| self.update(Edit::Status(status + 1)))?,
        }
    }

    fn replicate(&self) -> Option<Call> {
        let Object { key, replicas, .. } = self.object;
        let pods = || self.children().filter(|pod| !pod.is_stamped() && pod.phase != "Succeeded");
        match pods().count().cmp(&(*replicas as usize)) {
            _ if self.object.is_stamped() => None,
            std::cmp::Ordering::Less => {
                let pod = Object::new(Kind::Pod.at(key.namespace, &format!("{}-", key.name)));
                self.make(Object { is_generated: true, ..pod })
            }
            std::cmp::Ordering::Greater => Some(self.who.deletes(&pods().last()?.key)),
            std::cmp::Ordering::Equal => None,
        }
    }

    fn run_pod(&self) -> Option<Call> {
        match self.object.is_stamped() {
            true if self.object.grace > 0 => {
                Some(self.delete(self.object, Options { grace: Some(0), ..Options::default() }))
            }
            false if self.object.phase == "Pending" => self.patch(Edit::Phase("Running")),
            _ => None,
        }
    }

    fn operate(&self) -> Option<Call> {
        let Object { key, status, generation, uid, .. } = self.object;
        let child = self.children().find(|child| !child.is_stamped());
        match (self.object.is_stamped(), self.object.has(CLEANUP), child) {
            (true, false, _) => None,
            (true, _, Some(child)) if self.habits.cleans_up && !self.object.has(ORPHAN) => {
                Some(self.who.deletes(&child.key).because_of(*uid))
            }
            (true, ..) => self.edit(Edit::Remove(CLEANUP)),
            (false, false, _) if self.habits.adds_finalizer => self.edit(Edit::Add(CLEANUP)),
            (false, _, None) => {
                self.make(Object::new(Kind::Secret.at(key.namespace, &format!("{}-login", key.name))))
            }
            (false, ..) => (status != generation).then(|| self.edit(Edit::Status(*generation)))?,
        }
    }

    fn back_up(&self) -> Option<Call> {
        match (self.object.is_stamped(), self.object.has(BACKUP)) {
            (true, true) => self.edit(Edit::Remove(BACKUP)),
            (false, false) if self.habits.backs_up => self.edit(Edit::Add(BACKUP)),
            _ => None,
        }
    }
}
