//! One history, and who really did what in it.

use std::fmt;
use std::time::Duration;

use kinquest_model::{Change, Span, Time};

use crate::cluster::{
    Action, Distribution, Edit, Event, Exchange, Field, Key, Kind, Object, Uid, Who, World,
};
use crate::dice::Dice;
use crate::evidence::Loss;
use crate::stories::{DEFINITION, Fault, NAMESPACE, Story};

const RENEWAL: Duration = Duration::from_secs(10);

/// The record goes on for longer than the stall threshold after the last change.
const AFTERMATH: Duration = Duration::from_secs(25);

pub struct Truth {
    pub seed: u64,
    pub distribution: Distribution,
    pub servers: usize,
    pub fault: Option<Fault>,
    /// When the cluster is recorded.
    pub span: Span,
    /// In the order in which they took effect. A request's ID is its place here.
    pub exchanges: Vec<Exchange>,
    pub lives: Vec<Life>,
}

pub struct Life {
    pub uid: Uid,
    pub key: Key,
    /// Each revision, with the request that made it.
    pub revisions: Vec<(Event, usize)>,
}

impl Life {
    /// The request that stamped it or removed it outright.
    pub fn deletion(&self) -> Option<usize> {
        let deletes = |event: &Event| event.change == Change::Deleted || event.state.is_stamped();
        self.revisions.iter().find(|(event, _)| deletes(event)).map(|(_, request)| *request)
    }

    /// The requests that added a finalizer and then removed it.
    pub fn stay_of(&self, finalizer: &str) -> impl Iterator<Item = usize> {
        let is_it = move |field: &Field| matches!(field, Field::Finalizer(name) if *name == finalizer);
        self.revisions
            .iter()
            .filter(move |(event, _)| event.fields.iter().any(is_it))
            .map(|(_, request)| *request)
    }
}

fn lease(server: usize) -> Key {
    Kind::Lease.at("kube-system", &format!("apiserver-{server}"))
}

/// What is there before the record begins.
fn furnish(world: &mut World, at: Time) {
    let namespaces = ["default", "kube-system", NAMESPACE].map(|name| Kind::Namespace.at("", name));
    let rest = [
        Kind::Node.at("", "node-1"),
        Kind::Definition.at("", DEFINITION),
        Kind::ServiceAccount.at("default", "default"),
    ];
    let leases =
        (0..world.servers).map(|server| Object { tier: "kube-apiserver", ..Object::new(lease(server)) });
    for (object, second) in namespaces.into_iter().chain(rest).map(Object::new).chain(leases).zip(0..) {
        world.send(at + Duration::from_secs(second), Who::ApiServer.creates(object));
    }
}

/// Each API server renews its Lease through itself.
fn renew_leases(world: &mut World, span: Span) {
    for server in 0..world.servers {
        let first = span.from - RENEWAL + world.dice.millis(1_000.0, 10_000.0);
        for at in (0..).map(|round| first + RENEWAL * round).take_while(|at| *at < span.to) {
            let renewal = Action::Update(Edit::Spec((at.micros() / 1_000_000) as u32));
            world.send_to(server, at, Who::ApiServer.calls(&lease(server), renewal));
        }
    }
}

impl Truth {
    pub fn of(seed: u64) -> Truth {
        let mut dice = Dice::new(seed);
        let servers = if Loss::of(seed).needs_servers() { dice.pick(&[2, 3]) } else { dice.pick(&[1, 1, 2]) };
        let fault = dice.chance(0.1).then(|| dice.pick(&[Fault::Outage, Fault::Forced]));
        let epoch: Time = "2026-03-01T12:00:00Z".parse().expect("a time");
        let start = epoch + dice.millis(1_000.0, 60_000.0);
        let mut world = World::new(dice, servers);
        furnish(&mut world, start - Duration::from_secs(3_600));

        // A cluster is seldom idle, and other creations let the clocks be compared.
        for number in 0..world.dice.pick(&[0, 4, 4, 4]) {
            let bystander = Object::new(Kind::ServiceAccount.at("default", &format!("bystander-{number}")));
            let (at, by) = (start + world.dice.millis(1_000.0, 10_000.0), world.dice.pick(&Who::USERS));
            world.send(at, by.creates(bystander));
        }
        let mut story = Story { world: &mut world, now: start, retried: start };
        for number in 0..story.world.dice.pick(&[1, 1, 1, 2, 2, 3]) {
            story.now = start + RENEWAL;
            story.pause(100.0, 5_000.0);
            story.healthy(number);
        }
        if let Some(fault) = fault {
            story.faulty(fault);
        } else if story.world.dice.chance(0.3) {
            story.pause(10.0, 5_000.0);
            story.teardown();
        }
        let span = Span::new(start, world.settle() + AFTERMATH);
        renew_leases(&mut world, span);
        world.settle();
        let mut exchanges = world.exchanges;
        exchanges.sort_by_key(|exchange| exchange.committed);
        Truth {
            seed,
            distribution: world.distribution,
            servers,
            fault,
            span,
            lives: lives(&exchanges),
            exchanges,
        }
    }

    pub fn life(&self, uid: Uid) -> Option<&Life> {
        self.lives.iter().find(|life| life.uid == uid)
    }

    /// Who asked. OpenShift's API server only passes on the deletion of a Project.
    pub fn sender(&self, request: usize) -> String {
        self.distribution.username(self.exchanges[self.behind(request)].call.by)
    }

    pub fn behind(&self, request: usize) -> usize {
        let is_passed_on = self.exchanges[request].call.by == Who::ProjectServer;
        let project = || self.exchanges.iter().position(|it| it.call.key.kind == Kind::Project);
        is_passed_on.then(project).flatten().unwrap_or(request)
    }

    /// A life and those whose deletions led to its own, up to the first.
    pub fn cascade<'a>(&'a self, life: &'a Life) -> impl Iterator<Item = &'a Life> {
        std::iter::successors(Some(life), |life| self.life(self.exchanges[life.deletion()?].call.because?))
    }
}

fn lives(exchanges: &[Exchange]) -> Vec<Life> {
    let mut lives: Vec<Life> = Vec::new();
    for (request, exchange) in exchanges.iter().enumerate() {
        for event in &exchange.events {
            let revision = (event.clone(), request);
            match lives.iter_mut().find(|life| life.uid == event.state.uid) {
                Some(life) => life.revisions.push(revision),
                None => lives.push(Life {
                    uid: event.state.uid,
                    key: event.state.key.clone(),
                    revisions: vec![revision],
                }),
            }
        }
    }
    lives
}

impl Truth {
    /// One request on a line, and under it what it changed.
    pub fn describe(&self, request: usize) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            let Exchange { call, span, reply, server, events, .. } = &self.exchanges[request];
            let clock = |time: Time| time.utc().format("%T%.6f");
            let dry = if call.is_dry_run { " (dry run)" } else { "" };
            let (from, to, by, code) = (clock(span.from), clock(span.to), call.by, reply.code());
            write!(
                f,
                "#{request} {from}..{to} @{server} {by:?} {} {}{dry}: {code}",
                call.verb(),
                call.uri()
            )?;
            events.iter().try_for_each(|Event { change, state, fields }| {
                write!(
                    f,
                    "\n      {} {} {} v{} {fields:?}",
                    change.as_str(),
                    state.key.name,
                    state.uid,
                    state.version
                )
            })
        })
    }
}
