//! Finds a field that two writers keep taking from each other.

use std::collections::BTreeMap;
use std::time::Duration;

use kinquest_model::answer::{Fact, FieldChange};
use kinquest_model::{Request, Span, say};
use serde_json::Value;

use super::edits::{Alteration, Deed, Edits};
use crate::lives::Life;
use crate::record::{Reading, is_command_line, is_test};

/// This many returns make a habit: five rounds are a loop even while the fifth is still under way.
pub const REPEATS: usize = 4;
/// Rounds that lie further apart than this are separate events.
pub const LONGEST_ROUND: Duration = Duration::from_secs(900);

/// One field that one writer restores whenever another changes it.
pub struct Fight {
    pub path: String,
    /// How often it was restored.
    pub rounds: usize,
    pub span: Span,
    /// The latest write by the one that changes it, and by the one that restores it.
    pub sides: [Deed; 2],
}

impl Fight {
    pub fn writers(&self) -> Fact {
        Fact::list(self.sides.iter().map(|side| match (&side.request, &side.manager) {
            (Some(request), _) => Fact::user(request.username()),
            (None, manager) => say!("the field manager {}", manager.clone().unwrap_or_default()).into(),
        }))
    }
}

/// The fights among some of a life's alterations. A person or a test that is overruled is in none.
pub fn fights(edits: &Edits, life: &Life, alterations: &[Alteration]) -> Vec<Fight> {
    let mut by_path: BTreeMap<&str, Vec<(&Alteration, &FieldChange)>> = BTreeMap::new();
    for alteration in alterations {
        alteration
            .fields
            .iter()
            .for_each(|field| by_path.entry(&field.path).or_default().push((alteration, field)));
    }
    let mut found: Vec<Fight> = Vec::new();
    for (path, writes) in by_path {
        let mut runs = writes.chunk_by(|(a, _), (b, _)| b.revision.time - a.revision.time <= LONGEST_ROUND);
        let Some(run) = runs.rfind(|run| run.len() >= REPEATS * 2) else { continue };
        let returns = |home: &Option<Value>| run.iter().filter(|(_, field)| field.after == *home).count();
        let Some(home) = run.iter().map(|(_, field)| &field.after).max_by_key(|it| returns(it)) else {
            continue;
        };
        // Two that each write a new value every time, as with certificates, take turns.
        let has_home = returns(home) >= REPEATS;
        let side = |restores: bool| {
            let is_restoring = move |position: usize, field: &FieldChange| {
                if has_home { field.after == *home } else { position.is_multiple_of(2) }
            };
            let own = run
                .iter()
                .rev()
                .enumerate()
                .filter(move |(position, (_, field))| is_restoring(*position, field) == restores);
            own.take(REPEATS).map(|(_, (alteration, field))| edits.deed(life, alteration, [*field]))
        };
        if !has_home && path.starts_with("status") {
            continue;
        }
        // Mostly one controller sets a field to and fro, which its latest two writes show.
        let latest = |restores| side(restores).find_map(|deed| deed.request);
        if latest(false).zip(latest(true)).is_some_and(|(one, other)| !are_two_programs(&one, &other)) {
            continue;
        }
        let Some((changer, restorer)) =
            one_program(side(false).collect()).zip(one_program(side(true).collect()))
        else {
            continue;
        };
        let are_two = match (&changer.request, &restorer.request) {
            (Some(one), Some(other)) => are_two_programs(one, other),
            (None, None) => changer.manager != restorer.manager,
            _ => false,
        };
        // Fields that the same writes change are one fight.
        if are_two && found.iter().all(|other| other.sides[1].at != restorer.at) {
            let span = Span::new(run[0].0.revision.time, run[run.len() - 1].0.revision.time);
            found.push(Fight {
                path: path.to_owned(),
                rounds: if has_home { returns(home) } else { run.len() / 2 },
                span,
                sides: [changer, restorer],
            });
        }
    }
    found
}

fn are_two_programs(one: &Request, other: &Request) -> bool {
    one.username() != other.username() || one.user_agent != other.user_agent
}

/// The first of these writes that names its writer, if all that do name the same controller.
fn one_program(mut deeds: Vec<Deed>) -> Option<Deed> {
    let has_requests = deeds.iter().any(|deed| deed.request.is_some());
    deeds.retain(|deed| if has_requests { deed.request.is_some() } else { deed.manager.is_some() });
    let writer =
        |deed: &Deed| (deed.request.as_ref().map(|it| it.username().to_owned()), deed.manager.clone());
    let first = deeds.first().filter(|first| deeds.iter().all(|other| writer(other) == writer(first)))?;
    let is_program = match (&first.request, &first.manager) {
        (Some(request), _) => request.is_controller(),
        (None, manager) => !manager.as_deref().is_some_and(is_by_hand),
    };
    is_program.then(|| first.clone())
}

/// Whether a field manager is a command-line tool or a test.
pub fn is_by_hand(manager: &str) -> bool {
    is_command_line(manager) || is_test(manager) || manager == "oc"
}
