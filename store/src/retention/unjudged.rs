//! The footprint that [`Store::prune`](crate::Store::prune) assumes for a caller who has no judge.

use std::collections::BTreeSet;
use std::time::Duration;

use kinquest_model::{
    Footprint, History, HistoryError, LifeFilter, LifeSummary, Limit, Lookup, ObjectKey, Pick, RequestFilter,
    Span, Time, WRITE_VERBS,
};

use super::located::hold_changes;

const NEAR: Duration = Duration::from_secs(60);
/// Of the changes to one life, the writes on each side of one, and the lives that are followed.
const MOST: usize = 32;
const POD_UID: &str = "authentication.kubernetes.io/pod-uid";

/// Each change to a life's finalizers and stamp with the writes near it, and for one that is stamped, the same of
/// its owners and of the pods that wrote.
pub fn footprint(history: &dyn History, subject: &LifeSummary) -> Result<Footprint, HistoryError> {
    let (mut lookups, mut pending, mut followed) = (Vec::new(), vec![subject.clone()], BTreeSet::new());
    while let Some(life) = pending.pop().filter(|_| followed.len() < MOST) {
        let turns = history.revisions(&life.uid, Pick::Turns)?;
        let changes: Vec<Time> =
            hold_changes(&turns).into_iter().rev().take(MOST).map(|it| turns[it].time).collect();
        let moments = changes.iter().flat_map(|time| [time.shifted(-1), *time]).chain([Time::MAX]);
        lookups.extend(moments.map(|time| Lookup::Revisions { uid: life.uid.clone(), pick: Pick::At(time) }));
        let mut uids: Vec<String> =
            turns.iter().filter_map(|it| it.shape()).flat_map(|it| it.owners).map(|it| it.uid).collect();
        let collection = ObjectKey { name: String::new(), ..life.key.clone() };
        let own = changes.into_iter().chain(life.stamped).chain(life.gone).map(|time| (&life.key, time));
        for filter in
            own.chain(life.stamped.or(life.gone).map(|time| (&collection, time))).flat_map(writes_near)
        {
            let writes = history.requests(&filter)?;
            uids.extend(writes.iter().filter_map(|it| it.user.extra_value(POD_UID)).map(str::to_owned));
            lookups.push(Lookup::Requests(filter));
        }
        for uid in uids.into_iter().filter(|uid| subject.stamped.is_some() && followed.insert(uid.clone())) {
            pending.extend(history.lives(&LifeFilter { uid: Some(uid), ..LifeFilter::default() })?);
        }
    }
    Ok(Footprint { lookups, ..Footprint::default() })
}

fn writes_near((key, time): (&ObjectKey, Time)) -> [RequestFilter; 2] {
    let sides = [
        (Span::new(time - NEAR, time), Limit::Last(MOST)),
        (Span::new(time, time + NEAR), Limit::First(MOST)),
    ];
    let accepted = RequestFilter { verbs: &WRITE_VERBS, failed: Some(false), ..RequestFilter::on(key) };
    sides.map(|(span, limit)| RequestFilter { span, limit: Some(limit), ..accepted.clone() })
}
