//! Learns who handles a finalizer. Operators share finalizer names, so it is learned for each kind.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::rc::Rc;
use std::sync::Arc;

use kinquest_model::{GroupResource, Json, LifeFilter, Limit, Link, Request, RequestFilter, Span, Time};

use super::authors::Authors;
use super::edits::{Alteration, Edits};
use super::rbac::Rbac;
use crate::catalogue::Catalogue;
use crate::lives::{
    Creations, Hold, Life, LifeId, Lives, finalizer_manager, holds, last_holds, share_a_domain,
};
use crate::memo::Memo;
use crate::record::{Chronicle, Reading, SECOND, is_built_in, is_command_line};

/// How many other objects of the kind are read for who removed the finalizer from them.
const PEERS: usize = 8;
/// How many are looked through for those.
const MAX_HOLDERS: usize = 200;

/// What suggests that an account handles a finalizer, strongest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sign {
    /// It removed it from other objects of the kind that were being deleted.
    Removal,
    Catalogue,
    /// It writes the object's status.
    Status,
    /// It added it. Front ends and pipelines add other controllers' finalizers too.
    Addition,
    /// It created the object with it, or added it to others.
    Acquaintance,
    /// It is the one account whose role names the resource.
    Rights,
}

#[derive(Clone)]
pub struct Suspect {
    pub user: String,
    /// One that shows the sign.
    pub request: Option<Rc<Request>>,
    pub sign: Sign,
}

impl Suspect {
    fn of(request: &Rc<Request>, sign: Sign) -> Suspect {
        Suspect { user: request.username().to_owned(), request: Some(request.clone()), sign }
    }

    /// It was seen at this finalizer's work, or is known for it, rather than being likely to do it.
    pub fn is_seen(&self) -> bool {
        self.sign <= Sign::Addition
    }
}

/// A finished deletion of another object: who had added the finalizer, and who removed it.
pub struct Precedent {
    pub life: Rc<Life>,
    pub adder: Option<Rc<Request>>,
    pub remover: Option<Rc<Request>>,
}

pub struct Handlers {
    catalogue: Arc<Catalogue>,
    record: Rc<Chronicle>,
    creations: Rc<Creations>,
    lives: Rc<Lives>,
    rbac: Rc<Rbac>,
    authors: Rc<Authors>,
    edits: Rc<Edits>,
    suspects: Memo<(LifeId, String), Rc<[Suspect]>>,
    precedents: Memo<(GroupResource, String), Rc<[Precedent]>>,
}

fn program(request: &Request) -> &str {
    request.user_agent.split('/').next().unwrap_or_default()
}

impl Handlers {
    pub fn new(catalogue: Arc<Catalogue>, lives: Rc<Lives>, rbac: Rc<Rbac>, edits: Rc<Edits>) -> Handlers {
        let (record, creations, authors) =
            (edits.record.clone(), edits.creations.clone(), edits.authors.clone());
        let (suspects, precedents) = Default::default();
        Handlers { catalogue, record, creations, lives, rbac, authors, edits, suspects, precedents }
    }

    /// Each account that may handle one finalizer of one object, the likeliest first. The removal from this
    /// object is no evidence.
    pub fn suspects(&self, life: &Life, finalizer: &str) -> Rc<[Suspect]> {
        self.suspects.get(&(life.id.clone(), finalizer.to_owned()), || {
            let own: Vec<_> = holds(life).into_iter().filter(|hold| hold.name == finalizer).collect();
            let adder = own.iter().rev().find_map(|hold| self.later_adder(life, hold));
            let adder = adder.or_else(|| self.writer_by_managed_fields(life, own.last()?));
            let status = self.status_writer(life, adder.as_deref());
            let creator = own.iter().any(Hold::is_from_creation).then(|| self.creations.of(life)).flatten();
            let precedents = self.precedents(&life.key.resource, finalizer);
            let others = || precedents.iter().filter(|it| *it.life != *life);

            let is_here = |request: &Request| {
                adder.iter().chain(&status).chain(&creator).any(|it| it.username() == request.username())
            };
            let mut removers: Vec<_> = others().filter_map(|it| it.remover.as_ref()).collect();
            removers.sort_by_key(|remover| (!is_here(remover), Reverse(remover.received)));
            // Where a program removes what it added, so does another copy of it, as in another namespace.
            let is_a_copy = |adder: &&Rc<Request>| {
                others().filter_map(|it| it.adder.as_ref().zip(it.remover.as_ref())).any(
                    |(added, removed)| {
                        added.username() == removed.username() && program(added) == program(adder)
                    },
                )
            };
            let removers = adder.iter().filter(is_a_copy).chain(removers);
            let mut found: Vec<_> = removers.map(|it| Suspect::of(it, Sign::Removal)).collect();
            found.extend(self.listed_account(life, finalizer));

            let mut here = [(&status, Sign::Status), (&adder, Sign::Addition)];
            if adder.as_ref().is_some_and(|adder| self.is_adders_own(life, finalizer, adder)) {
                here.reverse();
            }
            found.extend(
                here.into_iter().filter_map(|(request, sign)| Some(Suspect::of(request.as_ref()?, sign))),
            );
            let acquaintances = creator.iter().chain(others().filter_map(|it| it.adder.as_ref()));
            let acquaintances = acquaintances.filter(|it| self.is_own_work(it));
            found.extend(acquaintances.map(|it| Suspect::of(it, Sign::Acquaintance)));
            if found.is_empty() {
                found.extend(
                    self.adder_elsewhere(life, finalizer).map(|it| Suspect::of(&it, Sign::Acquaintance)),
                );
            }
            let mut seen = HashSet::new();
            found.retain(|suspect| seen.insert(suspect.user.clone()));
            found.into()
        })
    }

    /// Whether a request may be the work of a finalizer's handler.
    pub fn may_be_handlers(&self, life: &Life, finalizer: &str, request: &Request) -> bool {
        let suspects = self.suspects(life, finalizer);
        let mut programs = suspects
            .iter()
            .filter(|it| it.request.as_ref().is_none_or(|it| !is_command_line(&it.user_agent)))
            .peekable();
        match programs.peek() {
            Some(_) => programs.any(|suspect| suspect.user == request.username()),
            None => request.is_controller() && request.platform_part().is_none(),
        }
    }

    /// The latest finished deletions of objects of a kind that had a finalizer.
    pub fn precedents(&self, resource: &GroupResource, finalizer: &str) -> Rc<[Precedent]> {
        self.precedents.get(&(resource.clone(), finalizer.to_owned()), || {
            let holders = self.record.summaries(&LifeFilter {
                link: Some(Link::Finalizer(finalizer.to_owned())),
                resource: Some(resource.clone()),
                deleted: Some(Span::ALL),
                limit: Some(MAX_HOLDERS),
                ..Default::default()
            });
            let mut gone: Vec<_> = holders.iter().filter(|it| it.gone.is_some()).collect();
            gone.sort_by_key(|it| Reverse(it.gone));
            let precedent = |life: Rc<Life>| {
                let holds = last_holds(&life);
                let hold = holds.iter().find(|hold| hold.name == finalizer && hold.held(&life).is_some())?;
                let is_ordinary = |it: &Rc<Request>| {
                    it.is_controller() && !it.is_deletion() && it.platform_part().is_none()
                };
                let remover = self.authors.remover(&life, hold).filter(is_ordinary);
                Some(Precedent { adder: self.later_adder(&life, hold), remover, life: life.clone() })
            };
            gone.into_iter().take(PEERS).filter_map(|it| self.lives.load(it)).filter_map(precedent).collect()
        })
    }

    fn later_adder(&self, life: &Life, hold: &Hold<'_>) -> Option<Rc<Request>> {
        (!hold.is_initial).then(|| self.authors.adder(life, hold)).flatten().filter(|it| !it.is_deletion())
    }

    /// For an object that had the finalizer before the record begins.
    fn adder_elsewhere(&self, life: &Life, finalizer: &str) -> Option<Rc<Request>> {
        let peers = self.lives.holders(&life.key.resource, finalizer, Span::ALL, PEERS);
        peers.iter().rev().find_map(|peer| {
            let holds = last_holds(peer);
            self.later_adder(peer, holds.iter().find(|it| it.name == finalizer)?)
                .filter(|it| self.is_own_work(it))
        })
    }

    /// A sync tool applies manifests for people, so the finalizers in them are not its own.
    fn is_own_work(&self, request: &Request) -> bool {
        request.is_controller() && self.catalogue.sync_tool(request.username(), &request.user_agent).is_none()
    }

    /// A finalizer from outside the object's own project is its adder's, unless that added it only to delete.
    fn is_adders_own(&self, life: &Life, finalizer: &str, adder: &Request) -> bool {
        let soon = Span::new(adder.received, adder.completed + SECOND * 5);
        let deletes = || {
            self.record
                .requests_on(&life.key, &["delete"], soon)
                .iter()
                .any(|it| it.username() == adder.username())
        };
        self.is_own_work(adder) && !share_a_domain(finalizer, &life.key.resource.group) && !deletes()
    }

    /// The one account that fits the catalogue's entry, among those that write the object or may.
    fn listed_account(&self, life: &Life, finalizer: &str) -> Option<Suspect> {
        let entry =
            self.catalogue.finalizer(finalizer).filter(|it| !it.accounts.is_empty() && !it.platform)?;
        let span = Span::new(life.born.whole_second(), life.until);
        let (verbs, limit) = (&["create", "update", "patch"], Some(Limit::Last(20)));
        let writes =
            self.record.requests(RequestFilter { verbs, span, limit, ..RequestFilter::on(&life.key) });
        if let Some(write) = writes.iter().rfind(|it| entry.has_account(it.username())) {
            return Some(Suspect::of(write, Sign::Catalogue));
        }
        let updaters = self.rbac.updaters(&life.key, life.stamped.unwrap_or(life.until));
        let entitled: Vec<_> =
            updaters.iter().map(|(user, _)| user).filter(|user| entry.has_account(user)).collect();
        match (&entitled[..], &entry.accounts[..]) {
            ([user], _) => Some((*user).clone()),
            ([], [user]) if !user.contains('*') => Some(user.clone()),
            _ => None,
        }
        .map(|user| Suspect { user, request: None, sign: Sign::Catalogue })
    }

    /// Of several, the one that added the finalizer, or else the latest.
    fn status_writer(&self, life: &Life, adder: Option<&Request>) -> Option<Rc<Request>> {
        let span = Span::new(life.born.whole_second(), life.until);
        let writes = self.record.requests(RequestFilter {
            verbs: &["update", "patch"],
            failed: Some(false),
            limit: Some(Limit::Last(20)),
            span,
            ..RequestFilter::on(&life.key)
        });
        let can_be =
            |it: &Request| it.is_controller() && it.platform_part().is_none() && it.is_about(&life.object);
        let mut writers: Vec<_> =
            writes.iter().filter(|it| it.subresource == "status" && can_be(it)).cloned().collect();
        // Some kinds have a status but no subresource for it.
        if writers.is_empty() && !is_built_in(&life.key.resource) && writes.iter().any(|it| can_be(it)) {
            let alterations = self.edits.within(life, span, 10);
            let is_report = |it: &&Alteration| {
                // Alterations leave finalizers out, and whoever adds one may carry along another's status.
                let finalizers = |body: &Json| body.value()["metadata"]["finalizers"].take();
                !it.fields.is_empty()
                    && it.fields.iter().all(|it| it.path.starts_with("status"))
                    && it
                        .revision
                        .body
                        .as_ref()
                        .is_some_and(|after| finalizers(after) == finalizers(&it.before))
            };
            let makers = alterations.iter().filter(is_report).map(|it| &it.revision);
            writers.extend(makers.filter_map(|it| self.authors.maker(life, it)).filter(|it| can_be(it)));
        }
        let is_adder = |it: &&Rc<Request>| adder.is_some_and(|adder| adder.username() == it.username());
        writers.iter().rfind(is_adder).or(writers.last()).cloned()
    }

    /// Where no revision shows a finalizer arrive, its manager's entry still dates that manager's last write.
    fn writer_by_managed_fields(&self, life: &Life, hold: &Hold<'_>) -> Option<Rc<Request>> {
        let (manager, second) =
            finalizer_manager(hold.added, hold.name).filter(|_| !hold.is_from_creation())?;
        let second = Span::new(second?, second? + SECOND);
        let writes =
            self.record.requests_on(&life.key, &["create", "update", "patch"], second.widened(SECOND));
        let is_managers = |write: &Request| {
            write
                .query_parameter("fieldManager")
                .map_or(write.user_agent.starts_with(&manager), |it| it == manager)
        };
        let fitting: Vec<_> = writes
            .iter()
            .filter(|it| {
                it.took_effect() && it.subresource.is_empty() && it.span().overlaps(second) && is_managers(it)
            })
            .collect();
        let last = fitting.last().filter(|last| self.is_own_work(last))?;
        fitting.iter().all(|other| other.sender() == last.sender()).then(|| (*last).clone())
    }

    /// The accounts that could handle a finalizer by their rights; only those given the resource by name,
    /// where there are any.
    pub fn entitled(&self, life: &Life, at: Time) -> (Vec<String>, bool) {
        let updaters = self.rbac.updaters(&life.key, at);
        let is_specific = updaters.iter().any(|(_, is_specific)| *is_specific);
        let users = updaters.iter().filter(|(_, own)| *own == is_specific).map(|(user, _)| user.clone());
        (users.collect(), is_specific)
    }

    /// `None` for the platform's finalizers, and where several accounts or none could be the handler.
    pub fn of(&self, life: &Life, finalizer: &str, at: Time) -> Option<Suspect> {
        if self.catalogue.is_platform(finalizer) {
            return None;
        }
        // A person who added it at a command line is not running anywhere.
        let is_program =
            |it: &&Suspect| it.request.as_ref().is_none_or(|it| !is_command_line(&it.user_agent));
        self.suspects(life, finalizer).iter().find(is_program).cloned().or_else(|| {
            // Many accounts may update a Secret or a claim for reasons of their own.
            let (users, is_specific) = (!is_built_in(&life.key.resource)).then(|| self.entitled(life, at))?;
            let [user] = <[String; 1]>::try_from(users).ok().filter(|_| is_specific)?;
            Some(Suspect { user, request: None, sign: Sign::Rights })
        })
    }
}
