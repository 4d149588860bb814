//! What an answer leads with: the root cause, the change behind it, and the path to the symptom.

use kinquest_model::answer::{Cause, Confidence, EntryKind, Fact, Finding, Statement, Trigger, Unexplained};

use super::finding::{grounds, key, repeats, when};
use super::{author, in_a_line};
use crate::document::{Document, Line, Row, Text};
use crate::folding::Alike;
use crate::{Setting, text, words};

const MOST_FIELDS: usize = 2;
const LONGEST_VALUE: usize = 60;

/// Whether the cause says all that this finding does.
pub(crate) fn tells(cause: &Cause, finding: &Finding) -> bool {
    (&cause.rule, &cause.statement) == (&finding.rule, &finding.statement)
}

/// `own` is the group of findings that the cause [`tells`].
pub(crate) fn rows(setting: Setting, cause: &Cause, own: Option<&Alike>) -> [Row; 2] {
    let summary = setting.said(&cause.statement, &cause.summary).strong();
    let summary = text![summary, text![" (", words::rule(&cause.rule), ")"].faint()];
    let change = cause.change.as_ref().filter(|it| setting.is_wide() || !is_told(it, &cause.statement));
    let row = Row::new("Cause", Line::tagged(summary, words::confidence(cause.confidence)))
        .and(change.map(|change| trigger(setting, change)));
    let ended = own.filter(|own| own.first.to.is_some()).map(|own| when(setting, own.first));
    [row.and(ended).and(own.map(|own| repeats(setting, own))).key(), path(setting, cause)]
}

/// What stands behind the cause's own finding, which is not listed with the others. A fold also takes the
/// `further` steps, which are not in sight with their commands.
pub(crate) fn backing(document: &mut Document, setting: Setting, own: &Alike, further: Vec<Text>) {
    if setting.is_wide() {
        document.rows(grounds(setting, own));
    } else if setting.is_folded() {
        let summary = if further.is_empty() { "Evidence" } else { "Evidence and further steps" };
        document.fold(&key(own.first), summary, |fold| {
            fold.rows(grounds(setting, own).into_iter().chain([Row::list("Further", further)]));
        });
    }
}

pub(crate) fn unexplained(unexplained: &Unexplained) -> [Row; 3] {
    let marked = |lines: &[String]| lines.iter().map(|line| Text::marked(line)).collect::<Vec<_>>();
    let none = Line::tagged(text!["the record shows none"].strong(), words::confidence(Confidence::Unknown));
    [
        Row::new("Cause", none).key(),
        Row::list("Ruled out", marked(&unexplained.ruled_out)),
        Row::list("To settle", marked(&unexplained.would_settle)).key(),
    ]
}

/// Whether the statement has the change's time, its actor and its fields already.
fn is_told(change: &Trigger, statement: &Statement) -> bool {
    let mut facts = Vec::new();
    statement.clone().visit(&mut |fact| facts.push(fact.clone()));
    let has_time =
        |fact: &Fact| matches!(fact, Fact::Time(at) if at.whole_second() == change.at.whole_second());
    facts.iter().any(has_time)
        && change.actor.iter().all(|actor| facts.contains(&Fact::user(&actor.user)))
        && change.fields.iter().all(|field| facts.contains(&field.clone().into()))
}

fn trigger(setting: Setting, change: &Trigger) -> Text {
    let (shown, left_out) = setting.fit(&change.fields, MOST_FIELDS);
    let longest = if setting.is_wide() { usize::MAX } else { LONGEST_VALUE };
    let fields = shown.iter().map(|field| {
        let [before, after] = [&field.before, &field.after]
            .map(|side| side.as_ref().map_or("(none)".into(), |value| in_a_line(value, longest)));
        match field.incomparable {
            true => text![Text::name(&field.path), " may have changed"],
            false => text![Text::name(&field.path), format!(": {before} → {after}")],
        }
    });
    let fields = Text::joined(fields.chain([setting.left_out(left_out)]), ", ");
    let deed = match change.kind {
        EntryKind::Created => "was added",
        EntryKind::Stamped | EntryKind::Deleted => "was deleted",
        _ => "was changed",
    };
    let who = author(setting, change.actor.as_ref(), None);
    let when = text!["at ", setting.seconds(change.at)];
    Text::joined([Text::joined([setting.object(&change.object), deed.into(), who, when], " "), fields], "; ")
}

/// From the symptom down to the root, as a reader meets them. A path of one would only repeat the cause.
fn path(setting: Setting, cause: &Cause) -> Row {
    let links = cause.path.iter().rev().filter(|_| cause.path.len() > 1);
    let lines = links.enumerate().map(|(depth, link)| {
        let object = setting.object(&link.object).strong_if(link.object == cause.object);
        Line { depth, ..Line::led(object, &link.link) }
    });
    Row::list("Path", lines).key()
}
