//! The rows that the SQL tables hold of one life.

use std::collections::BTreeMap;

use kinquest_model::answer::{Deletion, Finalizer, State};
use kinquest_model::{ObjectKey, Owner, Ref, Time};

use crate::case::Case;
use crate::lives::Life;
use crate::record::SECOND;

/// The life that a row is about.
#[derive(Clone, Debug, PartialEq)]
pub struct Subject {
    pub key: ObjectKey,
    pub object: Ref,
    /// When it was created, or else first heard of.
    pub born: Time,
    pub gone_at: Option<Time>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ObjectRow {
    pub subject: Subject,
    pub state: State,
    pub created_at: Option<Time>,
    /// When it was stamped, or else went.
    pub deleted_at: Option<Time>,
    /// Those that it has now; none once it is gone.
    pub finalizers: Vec<String>,
    pub labels: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DeletionRow {
    pub subject: Subject,
    pub deletion: Deletion,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FinalizerRow {
    pub subject: Subject,
    pub finalizer: Finalizer,
}

/// One unbroken stay of one owner reference.
#[derive(Clone, Debug, PartialEq)]
pub struct OwnerRow {
    pub subject: Subject,
    pub owner: Owner,
    pub from: Time,
    /// When the reference was removed or the object went.
    pub to: Option<Time>,
}

pub fn subject(life: &Life) -> Subject {
    Subject { key: life.key.clone(), object: life.object.clone(), born: life.born, gone_at: life.gone_at() }
}

pub fn object_row(case: &Case, life: &Life) -> ObjectRow {
    let is_only_bounded = life.stamped.is_none() && life.gone.is_some_and(|gone| gone.length() >= SECOND);
    ObjectRow {
        subject: subject(life),
        state: life.state(),
        created_at: life.is_birth_known.then_some(life.born),
        deleted_at: if is_only_bounded { case.deletions.asked_at(life) } else { life.deleted() },
        finalizers: if life.gone.is_some() { Vec::new() } else { life.shape().finalizers.clone() },
        labels: life.shape().labels.clone(),
    }
}

pub fn owner_rows(life: &Life) -> Vec<OwnerRow> {
    let mut rows: Vec<OwnerRow> = Vec::new();
    for (index, turn) in life.turns.iter().enumerate() {
        let time = if index == 0 { life.born } else { turn.time() };
        rows.iter_mut()
            .filter(|row| row.to.is_none() && !turn.shape.owners.contains(&row.owner))
            .for_each(|row| row.to = Some(time));
        for owner in &turn.shape.owners {
            if !rows.iter().any(|row| row.to.is_none() && row.owner == *owner) {
                rows.push(OwnerRow { subject: subject(life), owner: owner.clone(), from: time, to: None });
            }
        }
    }
    rows.iter_mut().for_each(|row| row.to = row.to.or(life.gone_at()));
    rows
}
