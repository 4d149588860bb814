//! What became, or will become, of the data in a claim or a volume.

use std::rc::Rc;

use kinquest_model::answer::Statement;
use kinquest_model::{Source, Span, say};
use serde_json::Map;

use crate::case::Case;
use crate::lives::Life;
use crate::record::Reading;

/// These keep a volume until its disk has been deleted, whichever of it and its claim went first.
const RECLAIMERS: [&str; 2] =
    ["external-provisioner.volume.kubernetes.io/finalizer", "kubernetes.io/pv-controller"];

pub struct Fate {
    pub statement: Statement,
    /// The data is lost, or will be when the deletion ends; `None` where the record does not tell.
    pub is_lost: Option<bool>,
    /// The volume, while changing its reclaim policy can still save the data.
    pub savable: Option<Rc<Life>>,
}

fn bound_through(case: &Case, life: &Life, field: &str) -> Option<Rc<Life>> {
    let reference = life.shape().references.iter().find(|it| it.field == field)?;
    case.ties.targets(life, reference).pop()
}

/// The disk behind a volume, as its provider names it.
pub fn disk_of(volume: &Life) -> Statement {
    let sources = volume.body()["spec"].as_object().into_iter().flat_map(Map::values);
    let mut names = sources
        .flat_map(|it| ["volumeHandle", "volumeID", "pdName", "diskURI"].map(|field| it[field].as_str()));
    names.find_map(|it| it).map_or(say!("its disk"), |name| say!("the disk {}", name))
}

/// The claim of a volume that was deleted while bound to it, where nothing then has the disk deleted.
pub fn claim_outlasting(case: &Case, volume: &Life) -> Option<Rc<Life>> {
    let stamp = volume
        .turns
        .iter()
        .find(|turn| turn.shape.deadline.is_some())
        .filter(|_| volume.is("persistentvolumes"))?;
    let is_guarded = volume
        .turns
        .iter()
        .any(|turn| turn.shape.finalizers.iter().any(|it| RECLAIMERS.contains(&it.as_str())));
    let is_doomed = volume.body()["spec"]["persistentVolumeReclaimPolicy"] == "Delete"
        && stamp.body()["status"]["phase"] == "Bound";
    let claim = bound_through(case, volume, "spec.claimRef").filter(|_| is_doomed && !is_guarded)?;
    volume.stamped.filter(|stamped| claim.exists_at(*stamped)).map(|_| claim)
}

/// `None` for what is neither a claim nor a volume, or has no recorded state.
pub fn data_fate(case: &Case, life: &Life) -> Option<Fate> {
    let fate = |statement, is_lost| Fate { statement, is_lost, savable: None };
    let is_claim = life.is("persistentvolumeclaims");
    if life.turns.is_empty() || !(is_claim || life.is("persistentvolumes")) {
        return None;
    }
    let (claim, volume) = match is_claim {
        true => (case.lives.life(&life.id), bound_through(case, life, "spec.volumeName")),
        false => (bound_through(case, life, "spec.claimRef"), case.lives.life(&life.id)),
    };
    let mut fate =
        match (volume.filter(|it| !it.turns.is_empty()), life.body()["spec"]["volumeName"].as_str()) {
            (Some(volume), _) => of_volume(case, &volume, claim.as_deref()),
            (None, Some(name)) => fate(
                say!("its volume {} is not in the record, so what becomes of its data is unknown", name),
                None,
            ),
            (None, None)
                if case.record.sight().covers(Source::Watch, &life.key, Span::instant(life.until)) =>
            {
                fate(say!("it was not bound to a volume, so it held no data"), Some(false))
            }
            (None, None) => fate(
                say!("it had no volume when it was last seen, so what becomes of its data is unknown"),
                None,
            ),
        };
    let snapshots =
        claim.iter().flat_map(|claim| case.ties.referrers(claim, Span::instant(case.record.now())));
    let mut snapshots: Vec<_> = snapshots
        .map(|(it, _)| it)
        .filter(|it| it.asked.is_none() && it.body()["status"]["readyToUse"] == true)
        .collect();
    snapshots.sort_by_key(|it| it.born);
    if let Some(latest) = snapshots.last() {
        fate.statement = fate.statement.and(say!(
            "; {}, taken at {}, is ready to restore from",
            &latest.object,
            latest.born
        ));
    } else if fate.is_lost == Some(true) {
        fate.statement = fate.statement.and(say!("; no snapshot of it is recorded"));
    }
    Some(fate)
}

fn of_volume(case: &Case, volume: &Rc<Life>, claim: Option<&Life>) -> Fate {
    let (body, object, disk) = (volume.body(), &volume.object, disk_of(volume));
    let policy = body["spec"]["persistentVolumeReclaimPolicy"].as_str().unwrap_or("Retain");
    let phase = body["status"]["phase"].as_str().unwrap_or("in no known phase");
    let is_claimed = claim.is_some_and(|claim| claim.gone.is_none());
    let (statement, is_lost) = match (policy, volume.gone) {
        ("Retain", None) => (
            say!("its data is kept: {} has the reclaim policy Retain, and is {}", object, phase),
            Some(false),
        ),
        ("Retain", Some(_)) => (
            say!("its data is kept on {}: {} is gone, but its reclaim policy was Retain", disk, object),
            Some(false),
        ),
        _ if claim_outlasting(case, volume).is_some() => (
            say!(
                "{} is probably left behind with its data, despite the reclaim policy Delete, as {} was deleted before its claim",
                disk,
                object
            ),
            None,
        ),
        (_, None) if is_claimed => {
            let statement = say!(
                "its data will be deleted once the claim has gone: {} has the reclaim policy {}, and is {}",
                object,
                policy,
                phase
            );
            return Fate { statement, is_lost: Some(true), savable: Some(volume.clone()) };
        }
        (_, None) if phase == "Failed" => {
            (say!("its data is probably still on {}: reclaiming {} has failed", disk, object), None)
        }
        (_, None) => (
            say!("its data is being deleted: {} has the reclaim policy {}, and is {}", object, policy, phase),
            Some(true),
        ),
        (_, Some(_))
            if case
                .deletions
                .of(volume)
                .and_then(|it| it.request.clone())
                .is_some_and(|it| !it.is_controller()) =>
        {
            (
                say!(
                    "{} had the reclaim policy {} but was deleted by hand, so {} may or may not remain",
                    object,
                    policy,
                    disk
                ),
                None,
            )
        }
        (_, Some(gone)) => (
            say!(
                "its data was deleted with {}: {} had the reclaim policy {}, and went at {}",
                disk,
                object,
                policy,
                gone.to
            ),
            Some(true),
        ),
    };
    Fate { statement, is_lost, savable: None }
}
