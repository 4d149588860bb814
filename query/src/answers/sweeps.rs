//! What `deletecollection`s deleted, which they do not name.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use kinquest_model::{LifeFilter, ObjectKey, Request, Span};

use crate::case::Case;
use crate::lives::{Life, MAX_MEMBERS};
use crate::record::{MAX_RELATIVES, Reading};

/// The lives whose deletion is credited to one of these requests, latest sweeps first, each with that request.
/// It stops soon after [`MAX_MEMBERS`].
pub fn victims(case: &Case, requests: &[Rc<Request>]) -> Vec<(Rc<Life>, Rc<Request>)> {
    let is_sweep = |request: &&Rc<Request>| {
        request.verb == "deletecollection" && request.key.name.is_empty() && request.may_have_taken_effect()
    };
    let sweeps: HashSet<_> = requests.iter().filter(is_sweep).map(|it| it.natural_key()).collect();
    let mut collections: BTreeMap<&ObjectKey, Span> = BTreeMap::new();
    for sweep in requests.iter().filter(is_sweep) {
        let span = collections.entry(&sweep.key).or_insert(sweep.span());
        span.to = span.to.max(sweep.completed);
    }
    let mut collections = Vec::from_iter(collections);
    collections.sort_by_key(|(_, span)| std::cmp::Reverse(span.to));

    let mut victims = Vec::new();
    for (key, span) in collections {
        let filter = LifeFilter {
            resource: Some(key.resource.clone()),
            namespace: Some(key.namespace.clone()),
            alive: Some(span),
            ..LifeFilter::default()
        };
        let lives = case.lives.matching(filter.clone());
        victims.extend(lives.into_iter().chain(case.walk.requested_only(&filter, MAX_RELATIVES)).filter_map(
            |life| {
                let request = case.deletions.of(&life)?.request.clone()?;
                let is_swept = sweeps.contains(&request.natural_key());
                is_swept.then_some((life, request))
            },
        ));
        if victims.len() > MAX_MEMBERS {
            break;
        }
    }
    victims
}
