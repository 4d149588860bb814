//! The requests in a namespace or the cluster that no life's entries tell of. An audit log without bodies has
//! many: it shows a life only where it has its create or its delete.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use kinquest_model::answer::Entry;
use kinquest_model::{GroupResource, Limit, ObjectKey, Request, RequestFilter, Source, Span, WRITE_VERBS};

use super::entries::{is_telling, named_by, request_entry};
use super::folding::fold_repeats;
use crate::case::Case;
use crate::lives::Relative;
use crate::record::MAX_RELATIVES;

/// Repeats are folded, so more requests are read than entries are kept.
pub const READ_AHEAD: usize = 4;

/// The latest `most` requests in a filter's namespace and on the Namespace itself, and whether there are more.
pub fn requests_in(case: &Case, filter: RequestFilter, most: usize) -> (Vec<Rc<Request>>, bool) {
    let filter = RequestFilter { limit: Some(Limit::Last(most + 1)), ..filter };
    let mut requests = case.record.requests(filter.clone()).to_vec();
    if let Some(name) = filter.namespace.clone() {
        let resource = Some(GroupResource::named("namespaces"));
        let own = RequestFilter { resource, namespace: Some(String::new()), name: Some(name), ..filter };
        requests.extend(case.record.requests(own).iter().cloned());
        requests.sort_by_key(|request| request.received);
    }
    let is_cut = requests.len() > most;
    (requests, is_cut)
}

/// Their entries, and whether earlier ones were left out.
pub fn entries(
    case: &Case,
    namespace: Option<&str>,
    span: Span,
    limit: usize,
    members: &[Relative],
    told: &[Entry],
) -> (Vec<Entry>, bool) {
    let told: HashSet<_> = told.iter().filter_map(|entry| Some(&entry.request.as_ref()?.audit_id)).collect();
    let mut lives: HashMap<&ObjectKey, Vec<Span>> = HashMap::new();
    for Relative { life, .. } in members {
        let born = life.is_birth_known.then_some(life.born);
        lives.entry(&life.key).or_default().push(Span::between(born, life.gone_at()));
    }
    let is_stray = |request: &Request| {
        let has_life =
            lives.get(&request.key).is_some_and(|spans| spans.iter().any(|it| it.overlaps(request.span())));
        let is_noise =
            request.key.resource.is("events") || request.key.resource.resource.ends_with("reviews");
        request.source == Source::Audit
            && !has_life
            && !told.contains(&request.id)
            && (!is_noise || request.code() == Some(403))
            && is_telling(case, request)
    };
    let within = RequestFilter { namespace: namespace.map(str::to_owned), span, ..Default::default() };
    let refused = RequestFilter { failed: Some(true), ..within.clone() };
    let written = RequestFilter { failed: Some(false), verbs: &WRITE_VERBS, ..within };
    let (mut entries, mut truncated) = (Vec::new(), false);
    // Beside a watch, nearly every write that is read is one that a revision shows.
    let is_watched = case.record.has_source(Source::Watch);
    let most = if is_watched { MAX_RELATIVES } else { limit * READ_AHEAD };
    for filter in [refused, written] {
        let (requests, is_cut) = requests_in(case, filter, most);
        let before = entries.len();
        let strays = requests.iter().filter(|request| is_stray(request));
        entries.extend(strays.map(|request| request_entry(case, &named_by(case, request), request)));
        truncated |= is_cut && (entries.len() > before || !is_watched);
    }
    entries.sort_by_key(|entry| entry.time);
    (fold_repeats(entries), truncated)
}
