//! What the watch could not list when it last tried, so that finding nothing there means nothing.

use std::collections::BTreeMap;
use std::time::Duration;

use kinquest_model::answer::Unlisted;
use kinquest_model::blindness::Blindness;
use kinquest_model::{ObjectKey, Source};

use super::{Sight, Stance, Stretch, WATCH_SEAM, shown};

/// A watch that broke off gets this long to resume, and an earlier run's claims hold this long into the next.
const PATIENCE: Duration = Duration::from_secs(60);

impl Sight {
    /// For a question about one namespace, or else about all. Failures come first.
    pub fn unlisted(&self, namespace: Option<&str>) -> Vec<Unlisted> {
        let Some(run) = self.runs.get(&Source::Watch).and_then(|runs| runs.last()) else { return Vec::new() };
        let mut watched: Vec<&Stretch> =
            self.stretches.iter().filter(|it| it.source == Source::Watch).collect();
        watched.sort_by_key(|stretch| stretch.span);
        let latest: BTreeMap<_, _> = watched.into_iter().map(|stretch| (&stretch.scope, stretch)).collect();
        // Once the whole cluster has gone, as at the end of a test suite, the record has simply ended.
        let sees_others = latest.values().any(|it| matches!(it.stance, Stance::Sees) && it.span.to >= run.to);

        let mut unlisted = Vec::new();
        for Stretch { scope, span, stance, .. } in latest.into_values() {
            let (Stance::Blind(reason), Some(resource)) = (stance, &scope.resource) else { continue };
            let (blindness, own) = (Blindness::of(reason), scope.namespace.as_deref());
            let is_elsewhere = own.zip(namespace).is_some_and(|(own, asked)| own != asked);
            if blindness == Blindness::Expected || is_elsewhere || run.to - span.to > PATIENCE {
                continue;
            }
            let key = ObjectKey::new(resource.clone(), own.or(namespace).unwrap_or_default(), "");
            let last_seen = |source| self.seen(source, &key).last().map(|seen| seen.to);
            let is_made_up_for =
                last_seen(Source::Watch).max(last_seen(Source::Dump)) > Some(span.from + WATCH_SEAM);
            let broke_off = last_seen(Source::Watch).filter(|seen| *seen >= run.from);
            if !is_made_up_for && broke_off.is_none_or(|at| sees_others && run.to - at > PATIENCE) {
                unlisted.push(Unlisted {
                    resource: shown(resource),
                    namespace: scope.namespace.clone(),
                    reason: reason.clone(),
                    failed: blindness == Blindness::Failed,
                });
            }
        }
        unlisted.sort_by_key(|it| !it.failed);
        unlisted
    }
}

#[cfg(test)]
mod tests {
    use kinquest_model::{Claim, Coverage, GroupResource, Scope, Span, Time, blindness};

    use super::*;

    const BUSY: &str = "the API server was too busy (429)";

    /// Each claim is a second, a run, `RESOURCE[/NAMESPACE]`, and `sees`, `ended` or the reason for being blind.
    fn unlisted(claims: &[(i64, &str, &str, &str)], namespace: Option<&str>) -> Vec<(String, bool)> {
        let coverage = |&(second, run, scope, what): &(i64, &str, &str, &str)| {
            let (resource, namespace) =
                scope.split_once('/').map_or((scope, None), |it| (it.0, Some(it.1.into())));
            let scope = Scope { resource: Some(GroupResource::named(resource)), namespace };
            let claim = match what {
                "sees" => Claim::Sees { scope },
                "ended" => Claim::Ended { scope },
                "" => Claim::Heartbeat,
                reason => Claim::Blind { scope, reason: reason.into() },
            };
            Coverage {
                time: Time::from_micros(second * 1_000_000),
                source: Source::Watch,
                run: run.into(),
                claim,
            }
        };
        let sight = Sight::new(&claims.iter().map(coverage).collect::<Vec<_>>(), 0, Span::ALL);
        sight.unlisted(namespace).into_iter().map(|it| (it.resource, it.failed)).collect()
    }

    #[test]
    fn a_snapshot_tells_failed_from_forbidden_and_from_left_out() {
        let claims = [
            (1, "a", "nodes", "sees"),
            (1, "a", "nodes", "ended"),
            (1, "a", "leases", blindness::EXCLUDED),
            (1, "a", "configmaps", blindness::FORBIDDEN),
            (9, "a", "pods", BUSY),
            (9, "a", "", ""),
        ];
        assert_eq!(unlisted(&claims, None), [("pods".into(), true), ("configmaps".into(), false)]);
    }

    #[test]
    fn only_the_latest_list_counts() {
        let (listed, failed) = (|at, run| (at, run, "pods", "sees"), |at, run| (at, run, "pods", BUSY));
        assert_eq!(unlisted(&[failed(1, "a"), listed(5, "b")], None), []);
        assert_eq!(unlisted(&[listed(1, "a"), failed(5, "b")], None), [("pods".into(), true)]);
    }

    #[test]
    fn a_list_of_one_namespace_answers_for_that_namespace_alone() {
        let claims = [
            (1, "a", "pods", blindness::FORBIDDEN),
            (2, "b", "pods/shop", "sees"),
            (2, "b", "jobs/shop", BUSY),
        ];
        assert_eq!(unlisted(&claims, Some("shop")), [("jobs".into(), true)]);
        assert_eq!(unlisted(&claims, Some("db")), [("pods".into(), false)]);
    }

    #[test]
    fn a_watch_that_broke_off_counts_once_the_others_have_gone_on_without_it() {
        let begun = [(1, "a", "pods", "sees"), (1, "a", "nodes", "sees"), (10, "a", "pods", BUSY)];
        let then = |more: &[_]| unlisted(&[&begun, more].concat(), None);
        assert_eq!(then(&[(20, "a", "", "")]), []);
        assert_eq!(then(&[(200, "a", "", "")]), [("pods".into(), true)]);
        assert_eq!(then(&[(10, "a", "nodes", "refused"), (200, "a", "", "")]), []);
    }
}
