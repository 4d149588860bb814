//! Time: requests take a while and overlap, and controllers react a little later.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use kinquest_model::{Span, Time};

use super::{Call, Distribution, Event, Habits, Kind, Reply, Server, State, Uid, Who, concerned, wish};
use crate::dice::Dice;

/// One request and all that came of it.
#[derive(Clone, Debug)]
pub struct Exchange {
    pub call: Call,
    /// Which API server it reached.
    pub server: usize,
    pub span: Span,
    pub committed: Time,
    /// The object as its sender had read it.
    pub read: Option<Rc<State>>,
    /// The object that had the name when the request took effect.
    pub found: Option<Rc<State>>,
    pub reply: Reply,
    pub events: Vec<Event>,
}

enum Step {
    Send(Call, usize),
    Commit(Box<Sent>),
    Reconcile(Who, Uid),
}

struct Sent {
    call: Call,
    server: usize,
    received: Time,
    read: Option<Rc<State>>,
    /// The object that a controller sent it for.
    task: Option<Uid>,
}

pub struct World {
    pub(crate) dice: Dice,
    pub distribution: Distribution,
    pub habits: Habits,
    pub servers: usize,
    /// A controller that stops for good, and when.
    pub outage: Option<(Who, Time)>,
    /// In the order in which they took effect.
    pub exchanges: Vec<Exchange>,
    store: Server,
    /// A client keeps its connection to one API server.
    connections: [usize; Who::COUNT],
    steps: BTreeMap<(Time, usize), Step>,
    planned: usize,
    /// A controller sends one request at a time for each object.
    busy: Vec<(Who, Uid)>,
    /// It gives up on an object for which it may create nothing, until that is deleted.
    forbidden: Vec<(Who, Uid)>,
}

impl World {
    pub(crate) fn new(mut dice: Dice, servers: usize) -> World {
        use Distribution::*;
        World {
            distribution: dice.pick(&[Upstream, Upstream, OneCredential, K3s, MicroK8s, OpenShift]),
            habits: Habits {
                updates: dice.chance(0.5),
                adds_finalizer: dice.chance(0.6),
                cleans_up: dice.chance(0.5),
                backs_up: dice.chance(0.3),
            },
            servers,
            outage: None,
            exchanges: Vec::new(),
            store: Server::default(),
            connections: std::array::from_fn(|_| dice.below(servers)),
            steps: BTreeMap::new(),
            planned: 0,
            busy: Vec::new(),
            forbidden: Vec::new(),
            dice,
        }
    }

    pub fn send(&mut self, at: Time, call: Call) {
        self.send_to(self.connections[call.by as usize], at, call);
    }

    pub fn send_to(&mut self, server: usize, at: Time, call: Call) {
        self.plan(at, Step::Send(call, server));
    }

    /// Goes on until nobody has anything left to do, and gives that time.
    pub fn settle(&mut self) -> Time {
        let mut last = Time::MIN;
        while let Some(((now, _), step)) = self.steps.pop_first() {
            match step {
                Step::Send(call, server) => self.receive(now, call, server, None),
                Step::Commit(sent) => self.commit(now, *sent),
                Step::Reconcile(who, uid) => self.reconcile(now, who, uid),
            }
            last = now;
        }
        last
    }

    fn plan(&mut self, at: Time, step: Step) {
        self.planned += 1;
        self.steps.insert((at, self.planned), step);
    }

    fn receive(&mut self, now: Time, call: Call, server: usize, task: Option<Uid>) {
        // Some wait for an admission webhook.
        let most = if self.dice.chance(0.05) { 300.0 } else { 12.0 };
        let commit = now + self.dice.millis(1.0, most);
        let read = self.store.get(&call.key).cloned();
        self.plan(commit, Step::Commit(Box::new(Sent { call, server, received: now, read, task })));
    }

    fn commit(&mut self, now: Time, Sent { call, server, received, read, task }: Sent) {
        let found = self.store.get(&call.key).cloned();
        let program = self.distribution.program(call.by);
        let (reply, events) = self.store.handle(&call, read.as_ref().map(|it| &***it), program, now);
        let completed = now + self.dice.millis(0.2, 5.0);
        if let Some(uid) = task {
            self.forbidden.extend([403, 405].contains(&reply.code()).then_some((call.by, uid)));
            let again = completed + self.dice.millis(0.1, 50.0);
            self.plan(again, Step::Reconcile(call.by, uid));
        }
        if !events.is_empty() && call.key.kind != Kind::Lease {
            self.wake(now);
        }
        let span = Span::new(received, completed);
        self.exchanges.push(Exchange { call, server, span, committed: now, read, found, reply, events });
    }

    fn wake(&mut self, now: Time) {
        for object in self.store.objects.clone() {
            for who in concerned(&object) {
                if !self.busy.contains(&(who, object.uid))
                    && wish(who, &object, &self.store, self.habits).is_some()
                {
                    self.busy.push((who, object.uid));
                    let lag = self.reaction(who);
                    self.plan(now + lag, Step::Reconcile(who, object.uid));
                }
            }
        }
    }

    fn reaction(&mut self, who: Who) -> Duration {
        match who {
            Who::NamespaceController => self.dice.millis(200.0, 2_000.0),
            Who::Kubelet => self.dice.millis(10.0, 2_000.0),
            _ => self.dice.millis(3.0, 800.0),
        }
    }

    fn reconcile(&mut self, now: Time, who: Who, uid: Uid) {
        if self.outage.is_some_and(|(down, since)| down == who && since <= now) {
            return;
        }
        let object = self.store.objects.iter().find(|object| object.uid == uid);
        let object = object.filter(|object| object.is_stamped() || !self.forbidden.contains(&(who, uid)));
        match object.and_then(|object| wish(who, object, &self.store, self.habits)) {
            Some(call) => self.receive(now, call, self.connections[who as usize], Some(uid)),
            None => self.busy.retain(|task| *task != (who, uid)),
        }
    }

    /// OpenShift's API server deletes the Namespace while the request for its Project runs.
    pub fn delete_project(&mut self, at: Time, by: Who, name: &str) {
        let passed_on = at + self.dice.millis(1.0, 20.0);
        let (server, call) = (self.connections[by as usize], by.deletes(&Kind::Project.at("", name)));
        self.send(passed_on, Who::ProjectServer.deletes(&Kind::Namespace.at("", name)));
        let sent = Sent { call, server, received: at, read: None, task: None };
        self.plan(passed_on + Duration::from_millis(310), Step::Commit(Box::new(sent)));
    }
}
