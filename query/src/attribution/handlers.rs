//! Learns who handles a finalizer, from who adds and removes it across the record.

use std::rc::Rc;
use std::sync::Arc;

use kinquest_model::{Limit, Request, RequestFilter, Span, Time};

use super::authors::{Authors, finalizer_manager};
use super::rbac::Rbac;
use crate::catalogue::Catalogue;
use crate::lives::{Creations, Hold, Life, LifeId, Lives, holds};
use crate::memo::Memo;
use crate::record::{Chronicle, Reading, SECOND, is_built_in, is_command_line};

/// How many other objects with the finalizer are read.
const PEERS: usize = 12;

/// Who is seen to handle one finalizer of one object.
#[derive(Default)]
pub struct Handling {
    /// A request by each, the likeliest first. The removal from this object is never among them.
    pub requests: Vec<Rc<Request>>,
    /// Only `managedFields` ties the first request to the finalizer.
    pub is_indirect: bool,
}

impl Handling {
    pub fn includes(&self, user: &str) -> bool {
        self.requests.iter().any(|request| request.username() == user)
    }
}

/// The one account that is taken to handle a finalizer.
pub struct Identified {
    pub user: String,
    pub request: Option<Rc<Request>>,
    /// It was seen to handle the finalizer, rather than being the only one that could.
    pub is_seen: bool,
}

pub struct Handlers {
    catalogue: Arc<Catalogue>,
    record: Rc<Chronicle>,
    creations: Rc<Creations>,
    lives: Rc<Lives>,
    rbac: Rc<Rbac>,
    authors: Rc<Authors>,
    handlers: Memo<(LifeId, String), Rc<Handling>>,
}

impl Handlers {
    pub fn new(
        catalogue: Arc<Catalogue>,
        record: Rc<Chronicle>,
        creations: Rc<Creations>,
        lives: Rc<Lives>,
        rbac: Rc<Rbac>,
        authors: Rc<Authors>,
    ) -> Handlers {
        Handlers { catalogue, record, creations, lives, rbac, authors, handlers: Memo::default() }
    }

    pub fn handling(&self, life: &Life, finalizer: &str) -> Rc<Handling> {
        self.handlers.get(&(life.id.clone(), finalizer.to_owned()), || {
            let own: Vec<_> = holds(life).into_iter().filter(|hold| hold.name == finalizer).collect();
            let mut requests: Vec<_> =
                own.iter().rev().filter_map(|hold| self.later_adder(life, hold)).take(1).collect();
            if requests.is_empty() {
                requests = self.handlers_of_initial(life, finalizer, &own);
            }
            let mut is_indirect = false;
            if let (true, Some(hold)) = (requests.is_empty(), own.last()) {
                requests
                    .extend(self.writer_by_managed_fields(life, hold).or_else(|| self.status_writer(life)));
                is_indirect = !requests.is_empty();
            }
            Rc::new(Handling { requests, is_indirect })
        })
    }

    fn later_adder(&self, life: &Life, hold: &Hold<'_>) -> Option<Rc<Request>> {
        (!hold.is_initial)
            .then(|| self.authors.adder(life, hold))
            .flatten()
            .filter(|request| !request.is_deletion())
    }

    /// A sync tool applies manifests for people, so the finalizers in them are not its own.
    fn is_own_work(&self, request: &Request) -> bool {
        request.is_controller() && self.catalogue.sync_tool(request.username(), &request.user_agent).is_none()
    }

    /// For a finalizer that nobody was seen to add to this object after its creation.
    fn handlers_of_initial(&self, life: &Life, finalizer: &str, own: &[Hold<'_>]) -> Vec<Rc<Request>> {
        let (mut adders, mut removers, mut creators) = (Vec::new(), Vec::new(), Vec::new());
        for peer in self.lives.holders(finalizer, Span::ALL, PEERS).iter().filter(|peer| ***peer != *life) {
            for hold in holds(peer).iter().filter(|hold| hold.name == finalizer) {
                adders.extend(self.later_adder(peer, hold).filter(|it| it.is_controller()));
                removers.extend(self.authors.remover(peer, hold).filter(|it| self.is_own_work(it)));
                creators.extend(
                    hold.is_from_creation()
                        .then(|| self.creations.of(peer))
                        .flatten()
                        .filter(|it| self.is_own_work(it)),
                );
            }
        }
        adders.sort_by_key(|request| std::cmp::Reverse(request.received));
        let is_from_creation = own.iter().any(Hold::is_from_creation);
        let creator =
            is_from_creation.then(|| self.creations.of(life)).flatten().filter(|it| self.is_own_work(it));
        let status_writer = is_from_creation.then(|| self.status_writer(life)).flatten();
        // One name can be several operators' finalizer, so those at work on this very object come first.
        let is_here = |request: &Rc<Request>| {
            creator.iter().chain(&status_writer).any(|it| it.username() == request.username())
        };
        adders.sort_by_key(|adder| !is_here(adder));
        let mut found: Vec<_> =
            adders.into_iter().chain(creator.clone()).chain(status_writer.clone()).collect();
        if found.is_empty() {
            found.extend(removers.into_iter().chain(creators));
        }
        let mut seen = std::collections::HashSet::new();
        found.retain(|request| seen.insert(request.username().to_owned()));
        found
    }

    fn status_writer(&self, life: &Life) -> Option<Rc<Request>> {
        let (subresource, failed, limit) = (Some("status".to_owned()), Some(false), Some(Limit::First(20)));
        let span = Span::new(life.born.whole_second(), life.until);
        let writes = self.record.requests(RequestFilter {
            verbs: &["update", "patch"],
            subresource,
            failed,
            limit,
            span,
            ..RequestFilter::on(&life.key)
        });
        writes
            .iter()
            .find(|write| {
                self.is_own_work(write) && write.platform_part().is_none() && write.is_about(&life.object)
            })
            .cloned()
    }

    /// Where no revision shows a finalizer arrive, its manager's entry still dates that manager's last write.
    fn writer_by_managed_fields(&self, life: &Life, hold: &Hold<'_>) -> Option<Rc<Request>> {
        let (manager, second) = finalizer_manager(hold.added, hold.name)?;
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
        (
            updaters.iter().filter(|(_, own)| *own == is_specific).map(|(user, _)| user.clone()).collect(),
            is_specific,
        )
    }

    /// `None` for the platform's finalizers, and where several accounts or none could be the handler.
    pub fn identify_handler(&self, life: &Life, finalizer: &str, at: Time) -> Option<Identified> {
        if self.catalogue.is_platform(finalizer) {
            return None;
        }
        let handling = self.handling(life, finalizer);
        // A person who added it at a command line is not running anywhere.
        if let Some(request) =
            handling.requests.iter().find(|it| it.is_controller() || !is_command_line(&it.user_agent))
        {
            return Some(Identified {
                user: request.username().to_owned(),
                request: Some(request.clone()),
                is_seen: !handling.is_indirect,
            });
        }
        match self.entitled(life, at) {
            // Many accounts may update a Secret or a claim for reasons of their own.
            (users, true) if users.len() == 1 && !is_built_in(&life.key.resource) => {
                users.into_iter().next().map(|user| Identified { user, request: None, is_seen: false })
            }
            _ => None,
        }
    }
}
