//! Which of two deletions came first, where no request says.

use std::time::Duration;

use kinquest_model::{Change, Revision, Source, Time};

use super::life::Life;
use crate::record::{SECOND, SLOW_DELIVERY, USUAL_DELIVERY};

/// How long after its parent has gone a deletion is still taken for part of that cascade.
pub const CASCADE_DELAY: Duration = Duration::from_secs(600);

/// The version at which the watch showed a life stamped, or else go.
pub fn deletion_version(life: &Life) -> Option<u64> {
    let stamp = life.turns.iter().find(|turn| turn.shape.deadline.is_some()).map(|turn| &turn.revision);
    version(stamp.or(life.disappearance.as_ref())?)
}

/// Watches of two resources are not in order, but the versions of one etcd are.
pub fn version(revision: &Revision) -> Option<u64> {
    let is_own = revision.source == Source::Watch && revision.change != Change::Listed && !revision.relisted;
    revision.resource_version.parse().ok().filter(|_| is_own && !revision.key.resource.is("events"))
}

/// Whether a parent's deletion came before a life's at `at`, and was still under way or just over.
pub fn precedes(parent: &Life, life: &Life, at: Time) -> bool {
    let margin = match deletion_version(parent).zip(deletion_version(life)) {
        Some((first, then)) if first >= then => return false,
        // Versions outweigh a late watch. Times still count, since an aggregated API has an etcd of its own.
        Some(_) => SLOW_DELIVERY,
        // A listed stamp has whole seconds only.
        None if at == at.whole_second() => SECOND,
        None => USUAL_DELIVERY,
    };
    let began = parent.stamped.or(parent.gone.map(|gone| gone.from));
    began.is_some_and(|began| began <= at + margin)
        && parent.gone_at().is_none_or(|gone| at <= gone + CASCADE_DELAY)
}
