//! The reading side of a store, as investigations see it.
//!
//! Every result depends only on the set of records, never on the order in which they arrived.

use std::sync::Arc;

use crate::{
    Cluster, Coverage, Discovery, GroupResource, Judge, KeptVisitor, Link, LogLine, ObjectKey, Request,
    Revision, Span, Time,
};

#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct HistoryError(pub String);

/// Calls block, so async code makes them on a blocking thread. Times are raw, as recorded.
pub trait History: Send + Sync {
    /// For each field, the latest value that is not empty.
    fn cluster(&self) -> Result<Cluster, HistoryError>;

    /// Counts and sizes. No verdict depends on these.
    fn inventory(&self) -> Result<Inventory, HistoryError>;

    /// Every resource that any record names, ordered by resource: the latest [`Discovery`] where there
    /// is one, and otherwise what revisions and requests show, which may leave `kind` empty.
    fn resources(&self) -> Result<Vec<Discovery>, HistoryError>;

    /// Every claim in order of time, with only the last heartbeat of each run.
    fn coverage(&self) -> Result<Vec<Coverage>, HistoryError>;

    /// When retention has dropped records: the time before which the history is incomplete.
    fn horizon(&self) -> Result<Option<Time>, HistoryError>;

    /// Ordered by key, then `born`, then UID.
    fn lives(&self, filter: &LifeFilter) -> Result<Vec<LifeSummary>, HistoryError>;

    /// One object's revisions, those in audit replies included, as [`Revision::merge`] gives them.
    fn revisions(&self, uid: &str, pick: Pick) -> Result<Vec<Revision>, HistoryError>;

    /// As [`Request::merge`] gives them: oldest first, and each once.
    fn requests(&self, filter: &RequestFilter) -> Result<Vec<Request>, HistoryError>;

    /// The distinct keys of the requests that match, in order, without reading the requests.
    fn requested_keys(&self, filter: &RequestFilter) -> Result<Vec<ObjectKey>, HistoryError>;

    /// The latest `limit` lines in a span that mention a name, oldest first. A mention without a
    /// namespace matches any.
    fn logs(
        &self,
        namespace: &str,
        name: &str,
        span: Span,
        limit: usize,
    ) -> Result<Vec<LogLine>, HistoryError>;

    /// This history held at its present log position, for so many threads to read at once. `None` where it
    /// stands still as it is. Holding one keeps a store from reusing its WAL, so let it go after the question.
    fn pinned(&self, _threads: usize) -> Result<Option<Arc<dyn History>>, HistoryError> {
        Ok(None)
    }

    /// Visits every name, of one resource or of all but Events, with what is kept of this judge's verdicts on
    /// it. False, with nothing visited, where too little is kept to help. Ask a pinned history.
    fn kept(
        &self,
        _judge: &dyn Judge,
        _resource: Option<&GroupResource>,
        _visit: KeptVisitor<'_>,
    ) -> Result<bool, HistoryError> {
        Ok(false)
    }
}

/// A history that stands still: see [`History::pinned`].
pub fn pin(history: &Arc<dyn History>, threads: usize) -> Result<Arc<dyn History>, HistoryError> {
    Ok(history.pinned(threads)?.unwrap_or_else(|| history.clone()))
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Inventory {
    pub objects: u64,
    pub revisions: u64,
    pub requests: u64,
    pub log_lines: u64,
    pub bytes: u64,
    /// The head of the hash chain, in the form that `verify --head` takes.
    pub head: String,
}

/// What all the revisions of one UID add up to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LifeSummary {
    pub key: ObjectKey,
    pub uid: String,
    /// `creationTimestamp` where a body gives it, else the earliest observation.
    pub born: Time,
    /// The earliest [`Shape::stamped`](crate::Shape::stamped).
    pub stamped: Option<Time>,
    /// The latest observation that is not its disappearance, counting those that merging folds away.
    /// A later dump that lacks the object shows that it is gone.
    pub seen: Option<Time>,
    /// The earliest observation of its disappearance.
    pub gone: Option<Time>,
}

impl LifeSummary {
    /// What [`LifeFilter::limit`] orders by.
    pub fn turned(&self) -> Time {
        self.stamped.or(self.gone).unwrap_or(self.born)
    }
}

/// Every condition that is given must hold.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct LifeFilter {
    pub uid: Option<String>,
    pub resource: Option<GroupResource>,
    /// Empty for cluster-scoped objects.
    pub namespace: Option<String>,
    pub name: Option<String>,
    /// In any case.
    pub name_contains: Option<String>,
    /// Some revision had this link.
    pub link: Option<Link>,
    /// `born` to `gone` overlaps this.
    pub alive: Option<Span>,
    /// `stamped`, or else `gone`, lies in this.
    pub deleted: Option<Span>,
    /// `stamped` to `gone` overlaps this.
    pub terminating: Option<Span>,
    /// Leaves out Events, which are evidence and never suspects.
    pub without_events: bool,
    /// Keeps those that come last by `stamped`, or else `gone`, or else `born`; then by UID.
    pub limit: Option<usize>,
}

impl LifeFilter {
    /// The lives of one name.
    pub fn on(key: &ObjectKey) -> LifeFilter {
        LifeFilter {
            resource: Some(key.resource.clone()),
            namespace: Some(key.namespace.clone()),
            name: Some(key.name.clone()),
            ..LifeFilter::default()
        }
    }

    /// Whether a life meets every condition but `link` and `limit`.
    pub fn admits(&self, life: &LifeSummary) -> bool {
        let (key, since) = (&life.key, |start| Span::between(Some(start), life.gone));
        is(&self.uid, &life.uid)
            && is(&self.resource, &key.resource)
            && is(&self.namespace, &key.namespace)
            && is(&self.name, &key.name)
            && self
                .name_contains
                .as_ref()
                .is_none_or(|it| key.name.to_lowercase().contains(&it.to_lowercase()))
            && self.alive.is_none_or(|span| span.overlaps(since(life.born)))
            && self.deleted.is_none_or(|span| life.stamped.or(life.gone).is_some_and(|it| span.contains(it)))
            && self.terminating.is_none_or(|span| life.stamped.is_some_and(|it| span.overlaps(since(it))))
            && !(self.without_events && key.resource.is("events"))
    }
}

fn is<T: PartialEq>(wanted: &Option<T>, value: &T) -> bool {
    wanted.as_ref().is_none_or(|wanted| wanted == value)
}

/// Which of an object's revisions to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pick {
    /// The first, each whose [`Shape`](crate::Shape) differs from the one before, the last that is not
    /// the deletion, and the deletion.
    Turns,
    /// The last that was observed by this time and is not the deletion; failing that, the first.
    At(Time),
    /// The latest `limit` that were observed in the span.
    Within { span: Span, limit: usize },
    /// The latest `limit` observations by the watch, unmerged and in order of time. Only these show that an
    /// etcd restore took the object back to a version that it had had before.
    Watched { limit: usize },
}

/// Every condition that is given must hold.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct RequestFilter {
    pub resource: Option<GroupResource>,
    pub namespace: Option<String>,
    /// Empty for requests to a collection.
    pub name: Option<String>,
    /// Empty for the object itself.
    pub subresource: Option<String>,
    /// The identity that it ran as, or the caller that impersonated it.
    pub user: Option<String>,
    /// Any of these; all if there are none.
    pub verbs: &'static [&'static str],
    /// Whether its code is 400 or more.
    pub failed: Option<bool>,
    /// When it was received.
    pub span: Span,
    pub limit: Option<Limit>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Limit {
    First(usize),
    Last(usize),
}

impl RequestFilter {
    /// The requests that name one object.
    pub fn on(key: &ObjectKey) -> RequestFilter {
        RequestFilter {
            resource: Some(key.resource.clone()),
            namespace: Some(key.namespace.clone()),
            name: Some(key.name.clone()),
            ..RequestFilter::default()
        }
    }

    pub fn by(user: &str) -> RequestFilter {
        RequestFilter { user: Some(user.to_owned()), ..RequestFilter::default() }
    }

    /// Whether a request meets every condition but `limit`.
    pub fn admits(&self, request: &Request) -> bool {
        self.span.contains(request.received)
            && is(&self.name, &request.key.name)
            && is(&self.resource, &request.key.resource)
            && is(&self.namespace, &request.key.namespace)
            && is(&self.subresource, &request.subresource)
            && (is(&self.user, &request.user.username) || is(&self.user, &request.actor().username))
            && (self.verbs.is_empty() || self.verbs.contains(&request.verb.as_str()))
            && is(&self.failed, &request.failed())
    }

    /// The same conditions on one name, for the latest request that meets them.
    pub fn latest_on(&self, key: &ObjectKey) -> RequestFilter {
        let RequestFilter { resource, namespace, name, .. } = RequestFilter::on(key);
        RequestFilter { resource, namespace, name, limit: Some(Limit::Last(1)), ..self.clone() }
    }
}
