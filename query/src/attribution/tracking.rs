//! From an object that a sync tool deleted to what the tool applied it for.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use kinquest_model::{LifeFilter, Limit, Link, Request, RequestFilter, Span, Time};

use crate::catalogue::{Applier, Catalogue, Releases, SyncTool, Tracking};
use crate::lives::{Life, Lives, Turn};
use crate::record::{Chronicle, Reading, SLOW_DELIVERY, USUAL_DELIVERY};

/// How many records of releases are read.
const MAX_RECORDS: usize = 50;
/// One run of `kubectl apply` prunes within this long of its last write.
const ONE_RUN: Duration = Duration::from_secs(2);

/// An Application, a Kustomization or the like.
pub struct Tracker {
    pub life: Rc<Life>,
    pub revision_fields: Vec<String>,
}

/// The work on a release during which an object was deleted.
pub struct Release {
    pub name: String,
    /// The record of the revision, its number, and a word such as `upgrade`.
    pub work: Option<(Rc<Life>, String, String)>,
    pub is_removal: bool,
    /// For a hook, when it runs.
    pub hook: Option<String>,
}

pub struct Trackers {
    pub catalogue: Arc<Catalogue>,
    pub record: Rc<Chronicle>,
    pub lives: Rc<Lives>,
}

fn mark<'a>(life: &'a Life, key: &str) -> Option<&'a str> {
    let metadata = &life.body()["metadata"];
    metadata["labels"][key].as_str().or(metadata["annotations"][key].as_str())
}

impl Trackers {
    pub fn tool(&self, request: &Request) -> Option<&SyncTool> {
        self.catalogue.sync_tool(request.username(), &request.user_agent)
    }

    /// What the tool that sent a request tracked a life for. A mark alone shows nothing, since marks are copied.
    pub fn of(&self, life: &Life, request: &Request) -> Option<Tracker> {
        self.tool(request)?.tracking.iter().find_map(|tracking| {
            let life = self.marked(life, tracking, request.received)?;
            Some(Tracker { life, revision_fields: tracking.revision_fields.clone() })
        })
    }

    /// The life that a tracking mark named at a moment, or else the last one before.
    pub fn marked(&self, life: &Life, tracking: &Tracking, at: Time) -> Option<Rc<Life>> {
        let value = mark(life, &tracking.key)?;
        let value = tracking.until.as_ref().and_then(|end| value.split(end.as_str()).next()).unwrap_or(value);
        let parted = tracking.namespace_separator.as_ref().and_then(|it| value.split_once(it.as_str()));
        let stated = tracking.namespace_key.as_ref().and_then(|key| mark(life, key));
        let (namespace, name) = parted.map_or((stated, value), |(namespace, name)| (Some(namespace), name));
        let mut found = self.lives.matching(LifeFilter {
            resource: Some((*self.record.kinds().typed(&tracking.kind).first()?).clone()),
            namespace: namespace.map(str::to_owned),
            name: Some(name.to_owned()),
            limit: Some(MAX_RECORDS),
            ..Default::default()
        });
        found.retain(|other| other.born <= at && **other != *life);
        found.last().filter(|last| found.iter().all(|other| other.key == last.key)).cloned()
    }

    /// The tool that applies objects for a life, and how it treats them.
    pub fn applier(&self, life: &Life) -> Option<(&SyncTool, &Applier)> {
        let is_its = |it: &&Applier| self.record.kinds().typed(&it.kind).contains(&&life.key.resource);
        self.catalogue.sync_tools().find_map(|tool| Some((tool, tool.appliers.iter().find(is_its)?)))
    }

    /// What a life's tracking marks name at a moment, whichever tool they are of.
    pub fn named_by(&self, life: &Life, at: Time) -> Vec<Rc<Life>> {
        let trackings = self.catalogue.sync_tools().flat_map(|tool| &tool.tracking);
        trackings.filter_map(|tracking| self.marked(life, tracking, at)).collect()
    }

    /// The namespace and the name of the release that a life is a part or a record of.
    pub fn release_of<'a>(&self, life: &'a Life) -> Option<(&'a str, &'a str)> {
        self.catalogue.releases().find_map(|releases| match is_record(life, releases) {
            true => Some((life.key.namespace.as_str(), mark(life, &releases.name_label)?)),
            false => mark(life, &releases.namespace_annotation).zip(mark(life, &releases.name_annotation)),
        })
    }

    /// While a life's release was being removed, if the life was deleted then.
    pub fn uninstall_around(&self, life: &Life) -> Option<Span> {
        let ((namespace, name), deleted) = self.release_of(life).zip(life.deleted())?;
        let records = self.lives.matching(LifeFilter {
            link: Some(Link::Label { namespace: namespace.to_owned(), value: name.to_owned() }),
            alive: Some(Span::instant(deleted).widened(SLOW_DELIVERY)),
            ..Default::default()
        });
        let removal = |record: &Life, releases: &Releases| {
            let is_removal =
                |it: &Turn| it.shape.labels.get(&releases.status_label) == Some(&releases.removal_status);
            let start = record.turns.iter().position(is_removal).filter(|_| is_record(record, releases))?;
            let end =
                record.turns[start..].iter().find(|it| !is_removal(it)).map_or(record.until, Turn::time);
            Some(Span::new(record.turns[start].time(), end).widened(SLOW_DELIVERY))
        };
        let own = records.iter().filter(|it| self.release_of(it) == Some((namespace, name)));
        own.flat_map(|record| self.catalogue.releases().filter_map(move |releases| removal(record, releases)))
            .find(|span| span.contains(deleted))
    }

    /// Whether a life is a tool's record of a release.
    pub fn is_release_record(&self, life: &Life) -> bool {
        self.catalogue.releases().any(|releases| is_record(life, releases))
    }

    pub fn release(&self, life: &Life, request: &Request) -> Option<Release> {
        self.tool(request)?;
        self.catalogue.releases().find_map(|releases| {
            let (name, hook) = (mark(life, &releases.name_annotation), mark(life, &releases.hook_annotation));
            let namespace = mark(life, &releases.namespace_annotation).unwrap_or(&life.key.namespace);
            // A hook does not name its release, so any that is being worked on will do if it is the only one.
            let value = name.or(hook.and(releases.labels.values().next().map(String::as_str)))?;
            let records = self.lives.matching(LifeFilter {
                link: Some(Link::Label { namespace: namespace.to_owned(), value: value.to_owned() }),
                alive: Some(request.span()),
                limit: Some(MAX_RECORDS),
                ..Default::default()
            });
            let mut busy = records.iter().filter(|it| is_record(it, releases)).filter_map(|record| {
                let label = |key: &String| record.shape().labels.get(key).cloned();
                let own = label(&releases.name_label).filter(|own| name.is_none_or(|name| name == own))?;
                let moments =
                    [request.received, request.received + USUAL_DELIVERY, request.completed + SLOW_DELIVERY];
                let mut statuses =
                    moments.iter().filter_map(|at| record.shape_at(*at).labels.get(&releases.status_label));
                let status = statuses.find(|it| releases.operations.contains_key(*it))?;
                let work =
                    (record.clone(), label(&releases.revision_label)?, releases.operations[status].clone());
                Some((own, work, *status == releases.removal_status))
            });
            let hook = hook.map(str::to_owned);
            match (busy.next(), busy.next()) {
                (Some((name, work, is_removal)), None) => {
                    Some(Release { name, work: Some(work), is_removal, hook })
                }
                _ => Some(Release {
                    name: name.unwrap_or_default().to_owned(),
                    work: None,
                    is_removal: false,
                    hook,
                }),
            }
        })
    }

    /// The write of the `kubectl apply` that a delete seems to be the pruning of. Nothing in a request says so,
    /// but kubectl prunes only what it applied, just after applying the rest.
    pub fn applying(&self, life: &Life, request: &Request) -> Option<Rc<Request>> {
        let marks = ["kubectl.kubernetes.io/last-applied-configuration", "applyset.kubernetes.io/part-of"];
        marks.iter().find_map(|key| mark(life, key)).filter(|_| request.user_agent.starts_with("kubectl"))?;
        let recent = self.record.requests(RequestFilter {
            verbs: &["create", "patch"],
            span: Span::new(request.received - ONE_RUN, request.received),
            limit: Some(Limit::Last(20)),
            ..RequestFilter::by(request.username())
        });
        let is_alike = |write: &Request| {
            let applied = self.lives.namesakes(&write.key);
            let shares_a_label = |other: &Rc<Life>| {
                other.shape().labels.iter().any(|(key, value)| life.shape().labels.get(key) == Some(value))
            };
            match write.query_parameter("fieldManager").as_deref() {
                Some("kubectl-applyset") => mark(life, marks[1]).is_some(),
                Some("kubectl" | "kubectl-client-side-apply") => {
                    write.key != life.key && applied.last().is_some_and(shares_a_label)
                }
                _ => false,
            }
        };
        recent.iter().rfind(|it| it.user_agent == request.user_agent && is_alike(it)).cloned()
    }
}

fn is_record(life: &Life, releases: &Releases) -> bool {
    (life.is("secrets") || life.is("configmaps"))
        && releases.labels.iter().all(|(key, value)| life.shape().labels.get(key) == Some(value))
}
