//! Whether the requests on record are all that there were.
//!
//! Each API server writes an audit log of its own, and renews a Lease of its own through itself. So the
//! Leases that the watch shows say how many servers there are, and their renewals say whose logs are here.

use std::rc::Rc;
use std::time::Duration;

use kinquest_model::answer::Statement;
use kinquest_model::{
    GroupResource, LifeFilter, LifeSummary, Limit, Link, ObjectKey, Pick, RequestFilter, Source, Span, Time,
    say,
};

use super::lookups::Lookups;
use super::sight::Sight;
use crate::memo::Memo;

/// A server renews its Lease three times in this long. Moments within one such stretch share a count.
const STRETCH: Duration = Duration::from_secs(30);

/// The collector records one renewal a minute.
const THINNED: Duration = Duration::from_secs(75);

/// The Lease of a server that has stopped is kept for this long.
const LINGERS: Duration = Duration::from_secs(3_600);

/// A request is logged this long after it took effect, at most.
const LOGGING: Duration = Duration::from_millis(100);

const MAX_SERVERS: usize = 32;

/// Why a request may be missing from the record, the weakest reason first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lack {
    /// The log ends before a slower request would have been logged.
    End,
    /// Nothing shows how many API servers there are.
    Uncounted,
    /// The log begins too late, or is joined from two files there.
    Seam,
    /// Lines were damaged or lost.
    Gap,
    /// The log of the API server with this Lease is missing.
    Server(String),
}

impl Lack {
    /// Whether requests are known to be missing, and not merely may be.
    pub fn is_known(&self) -> bool {
        *self >= Lack::Gap
    }

    pub fn clause(&self) -> Statement {
        match self {
            Lack::End => say!("the log ends just then"),
            Lack::Uncounted => say!("nothing shows that the log is that of every API server"),
            Lack::Seam => say!("the log does not reach back unbroken"),
            Lack::Gap => say!("the log has a gap then"),
            Lack::Server(lease) => say!("the log of the API server with the Lease {} is missing", lease),
        }
    }
}

pub struct Lacks {
    lookups: Rc<Lookups>,
    leases: Memo<(), Rc<[LifeSummary]>>,
    counts: Memo<Time, Option<Lack>>,
}

fn leases() -> ObjectKey {
    ObjectKey::new(GroupResource::named("leases.coordination.k8s.io"), "kube-system", "")
}

impl Lacks {
    pub fn new(lookups: Rc<Lookups>) -> Lacks {
        Lacks { lookups, leases: Memo::default(), counts: Memo::default() }
    }

    /// The strongest reason why a source may lack a request that changed this key's object in a span.
    pub fn of(&self, sight: &Sight, source: Source, key: &ObjectKey, span: Span) -> Option<Lack> {
        let logged = Span::new(span.from, span.to + LOGGING);
        let broken = if sight.is_unbroken(source, key, logged) {
            None
        } else if sight.has_gap(source, key, logged) {
            Some(Lack::Gap)
        } else {
            Some(if sight.is_unbroken(source, key, span) { Lack::End } else { Lack::Seam })
        };
        // Every API server calls the witness.
        let ends = [span.from, span.to].into_iter().filter(|end| source == Source::Audit && *end > Time::MIN);
        ends.map(|end| self.servers(sight, end)).fold(broken, Option::max)
    }

    fn servers(&self, sight: &Sight, at: Time) -> Option<Lack> {
        let from = at.shifted(-at.micros().rem_euclid(STRETCH.as_micros() as i64));
        self.counts.get(&from, || {
            let stretch = Span::new(from, from + STRETCH);
            let soon = Span::new(from - THINNED, from + LINGERS);
            let lists = [Source::Watch, Source::Dump].map(|source| sight.seen(source, &leases()));
            if !lists.iter().flat_map(|spans| spans.iter()).any(|list| list.overlaps(soon)) {
                return Some(Lack::Uncounted);
            }
            let all = self.leases();
            let mut running: Vec<_> =
                all.iter().filter(|it| Span::between(Some(it.born), it.gone).overlaps(stretch)).collect();
            if running.len() > 1 {
                running.retain(|lease| self.renewed(lease, stretch.to + THINNED) + THINNED >= stretch.from);
            }
            if let [_] = running[..] {
                return None;
            }
            match running.into_iter().partition::<Vec<_>, _>(|lease| self.is_logged(lease, stretch)) {
                // The policy leaves renewals out, or the log is an excerpt.
                (logged, _) if logged.is_empty() => Some(Lack::Uncounted),
                (_, missing) => missing.first().map(|lease| Lack::Server(lease.key.name.clone())),
            }
        })
    }

    fn leases(&self) -> Rc<[LifeSummary]> {
        let ObjectKey { resource, namespace, .. } = leases();
        let link = Some(Link::Label { namespace, value: "kube-apiserver".to_owned() });
        let filter =
            LifeFilter { resource: Some(resource), link, limit: Some(MAX_SERVERS), ..LifeFilter::default() };
        self.leases.get(&(), || self.lookups.read(|history| history.lives(&filter)).into())
    }

    /// Its last renewal that was recorded by a moment, or else the first.
    fn renewed(&self, lease: &LifeSummary, by: Time) -> Time {
        let revision = self.lookups.read(|history| history.revisions(&lease.uid, Pick::At(by))).pop();
        let body = revision.and_then(|revision| revision.body).map(|body| body.value()).unwrap_or_default();
        body["spec"]["renewTime"].as_str().and_then(|time| time.parse().ok()).unwrap_or(Time::MIN)
    }

    fn is_logged(&self, lease: &LifeSummary, stretch: Span) -> bool {
        // A server that has stopped is still counted for as long as its last renewal may have been thinned out.
        let span = Span::new(stretch.from - THINNED - STRETCH, stretch.to + STRETCH);
        let filter = RequestFilter { span, limit: Some(Limit::Last(1)), ..RequestFilter::on(&lease.key) };
        !self.lookups.read(|history| history.requests(&filter)).is_empty()
    }
}
