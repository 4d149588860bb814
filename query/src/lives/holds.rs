//! When each finalizer was on an object, and who put it on and took it off.

use std::time::Duration;

use kinquest_model::{Change, Revision, Time};

use super::life::{Life, Turn};

/// One unbroken stay of one finalizer.
pub struct Hold<'a> {
    pub name: &'a str,
    /// The first turn that has it.
    pub added: &'a Turn,
    /// It was there in the first state that was seen.
    pub is_initial: bool,
    /// The first revision that lacks it, or the disappearance.
    pub removed: Option<&'a Revision>,
    /// When it was removed, at the earliest where that was seen late.
    pub until: Option<Time>,
    /// The life's first turn with a stamp.
    stamp: Option<&'a Turn>,
}

impl Hold<'_> {
    /// It came with the object, as from a manifest.
    pub fn is_from_creation(&self) -> bool {
        self.is_initial && self.added.revision.change == Change::Added
    }

    pub fn added_at(&self, life: &Life) -> Option<Time> {
        if self.is_from_creation() { Some(life.born) } else { (!self.is_initial).then(|| self.added.time()) }
    }

    /// How long it kept the object past the deadline; `None` if it was off before the stamp.
    pub fn held(&self, life: &Life) -> Option<Duration> {
        let is_after_stamp = |removed: &Revision| {
            self.stamp.map_or(life.stamped <= Some(removed.time), |stamp| {
                stamp.revision.position() < removed.position() || removed.change == Change::Deleted
            })
        };
        let deadline = self.removed.is_none_or(is_after_stamp).then(|| life.deadline())??;
        Some(self.until.unwrap_or(life.until) - deadline)
    }
}

/// Every stay, in the order in which they began.
pub fn holds(life: &Life) -> Vec<Hold<'_>> {
    let (mut holds, mut open): (Vec<Hold<'_>>, Vec<usize>) = Default::default();
    let (mut previous, stamp) = (life.born, life.turns.iter().find(|turn| turn.shape.deadline.is_some()));
    for (index, turn) in life.turns.iter().enumerate() {
        open.retain(|place| {
            let hold = &mut holds[*place];
            let stays = turn.shape.finalizers.iter().any(|it| it == hold.name);
            if !stays {
                hold.removed = Some(&turn.revision);
                hold.until = Some(match turn.revision.since {
                    _ if turn.revision.is_prompt() => turn.time(),
                    since => since.unwrap_or(previous).max(previous),
                });
            }
            stays
        });
        for name in &turn.shape.finalizers {
            if !open.iter().any(|place| holds[*place].name == name) {
                open.push(holds.len());
                holds.push(Hold {
                    name,
                    added: turn,
                    is_initial: index == 0,
                    removed: None,
                    until: None,
                    stamp,
                });
            }
        }
        previous = previous.max(turn.current_at());
    }
    // The last body still lists the finalizer whose removal let the object go.
    for place in open {
        holds[place].removed = life.disappearance.as_ref();
        holds[place].until = life.gone.map(|gone| gone.from);
    }
    holds
}

/// The last stay of each finalizer.
pub fn last_holds(life: &Life) -> Vec<Hold<'_>> {
    let mut last: Vec<Hold<'_>> = Vec::new();
    for hold in holds(life) {
        match last.iter_mut().find(|kept| kept.name == hold.name) {
            Some(kept) => *kept = hold,
            None => last.push(hold),
        }
    }
    last
}
