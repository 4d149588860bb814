//! A deletion as a clause, and as a deed.

use kinquest_model::answer::{EntryKind, Fact, Statement};
use kinquest_model::{Request, say};

use super::deletions::Deletions;
use super::edits::Deed;
use crate::lives::Life;
use crate::record::Reading;

/// `at TIME by USER`, as far as that is known.
pub fn when_deleted(deletions: &Deletions, life: &Life) -> Statement {
    let Some(attribution) = deletions.of(life) else { return say!("at an unknown time") };
    match attribution.window.filter(|it| it.from.whole_second() != it.to.whole_second()) {
        Some(window) => say!("between {} and {}", window.from, window.to),
        None => say!("at {}{}", attribution.at, by(attribution.request.as_deref())),
    }
}

/// ` by USER`, or nothing where the request is unknown.
pub fn by(request: Option<&Request>) -> Option<Statement> {
    request.map(|it| say!(" by {}", Fact::user(it.username())))
}

pub fn deletion_deed(deletions: &Deletions, life: &Life) -> Option<Deed> {
    let attribution = deletions.of(life)?;
    Some(Deed {
        object: life.object.clone(),
        kind: EntryKind::Deleted,
        at: attribution.at,
        request: attribution.request.clone(),
        manager: None,
        fields: Vec::new(),
        citation: None,
    })
}
