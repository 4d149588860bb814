//! The last lines of an answer: its limits, what it rests on, and what was not seen.

use std::time::Duration;

use kinquest_model::answer::{Covered, Gap, Unseen};
use kinquest_model::{Time, spoken};

use crate::document::{Block, Document, Row, Table, Target, Text, Tone};
use crate::words::{counted, period, source};
use crate::{Setting, text};

pub fn limits(setting: Setting, notes: &[String], covered: &Covered, most_gaps: usize) -> Vec<Row> {
    let groups = alike_gaps(setting, &covered.gaps);
    let (shown, _) = setting.fit(&groups, most_gaps);
    let left_out = groups[shown.len()..].iter().map(Vec::len).sum();
    let gaps = shown.iter().map(|gaps| describe(setting, gaps).toned(Tone::Warning));
    let mut rows: Vec<Row> = notes.iter().map(|note| Row::new("Note", Text::marked(note))).collect();
    rows.push(Row::new("Recorded", recorded(covered)));
    rows.push(Row::list("", gaps).and(setting.left_out(left_out)));
    rows
}

pub fn recorded(covered: &Covered) -> Text {
    let Some((from, to)) = covered.from.zip(covered.to) else {
        return text!["nothing that bears on this"].toned(Tone::Warning);
    };
    let gaps = match covered.gaps.len() {
        0 => text!["no gaps"],
        count => Text::link(Target::Coverage, counted(count, "gap")).toned(Tone::Warning),
    };
    let sources = Text::listed(covered.sources.iter().map(|it| source(*it)));
    let gaps = match (covered.unseen, covered.period) {
        (Some(Unseen::Period), _) => text!["nothing of the time asked about"].toned(Tone::Warning),
        (_, Some(part)) if part.from == part.to => text![gaps, " at ", period(part.from, part.to)],
        (_, Some(part)) => text![gaps, " from ", period(part.from, part.to)],
        (_, None) => gaps,
    };
    text![period(from, to), " from ", sources, "; ", gaps].faint()
}

/// Why an answer that found nothing shows nothing.
pub fn unseen(covered: &Covered) -> Option<&'static str> {
    covered.unseen.map(|unseen| match unseen {
        Unseen::Period => "nothing is recorded for that time",
        Unseen::Namespace => "no such namespace is recorded",
        Unseen::States => "no object's state is recorded",
    })
}

/// The latest `most` gaps, as a table.
pub fn gaps(document: &mut Document, setting: Setting, gaps: &[Gap], most: usize) {
    let row = |gap: &Gap| {
        let namespace = gap.namespace.as_ref().map(|namespace| format!(" in {namespace}"));
        let what = text![gap.resource.as_deref().unwrap_or("everything"), namespace];
        let length = spoken(gap.to - gap.from);
        let (from, to) = (setting.seconds(gap.from), setting.seconds(gap.to));
        [source(gap.source).into(), from, to, length.into(), what, text![&gap.reason]]
    };
    let rows = gaps.iter().rev().take(most).map(row);
    document.add(Block::Table(Table::new(&["Source", "From", "To", "For", "What", "Why"], rows)));
    document.paragraph(setting.more(gaps.len().saturating_sub(most), "earlier"));
}

/// One outage or one narrow role leaves a gap in each of many resources, and reads better as one.
fn alike_gaps<'a>(setting: Setting, gaps: &'a [Gap]) -> Vec<Vec<&'a Gap>> {
    let is_near = |one: Time, other: Time| one.max(other) - one.min(other) < Duration::from_secs(10);
    let looked_back = if setting.is_wide() { 0 } else { 10 };
    let mut groups: Vec<Vec<&Gap>> = Vec::new();
    for gap in gaps {
        let is_alike = |first: &Gap| {
            (first.source, &first.reason, &first.namespace) == (gap.source, &gap.reason, &gap.namespace)
                && first.resource.as_ref().zip(gap.resource.as_ref()).is_some_and(|(one, other)| one != other)
                && is_near(first.from, gap.from)
                && is_near(first.to, gap.to)
        };
        match groups.iter_mut().rev().take(looked_back).find(|group| is_alike(group[0])) {
            Some(group) => group.push(gap),
            None => groups.push(vec![gap]),
        }
    }
    groups
}

fn describe(setting: Setting, gaps: &[&Gap]) -> Text {
    let gap = gaps[0];
    let mut resources: Vec<String> = gaps.iter().take(2).filter_map(|gap| gap.resource.clone()).collect();
    resources.extend((gaps.len() > 2).then(|| counted(gaps.len() - 2, "more resource")));
    let resources = (!resources.is_empty()).then(|| text![" of ", Text::listed(resources)]);
    let namespace = gap.namespace.as_ref().map(|namespace| format!(" in {namespace}"));
    let when = match gap.from.whole_second() == gap.to.whole_second() {
        true => text![" at ", setting.seconds(gap.from)],
        false => text![" from ", setting.seconds(gap.from), " to ", setting.seconds(gap.to)],
    };
    text!["no ", source(gap.source), resources, namespace, when, ": ", setting.abridged(&gap.reason, 140)]
}

#[cfg(test)]
mod tests {
    use kinquest_model::Source;

    use super::*;
    use crate::Detail;
    use crate::samples::{at, coverage};

    #[test]
    fn gaps_fold_only_where_they_share_their_time_and_reason() {
        let gap = |resource: &str, time: &str, reason: &str| {
            let (time, resource, reason) = (at(time), Some(resource.to_owned()), reason.to_owned());
            Gap { source: Source::Watch, from: time, to: time, resource, namespace: None, reason }
        };
        let mut gaps =
            Vec::from(["nodes", "roles", "secrets", "leases"].map(|name| gap(name, "09:00:00", "forbidden")));
        gaps.extend([gap("pods", "09:00:00", "expired"), gap("jobs", "09:05:00", "expired")]);
        let setting = Setting::new(Detail::Brief, &coverage());
        let groups = alike_gaps(setting, &gaps);
        assert_eq!(groups.iter().map(Vec::len).collect::<Vec<_>>(), [4, 1, 1]);
        assert_eq!(
            describe(setting, &groups[0]).to_string(),
            "no watch of nodes, roles and 2 more resources at 09:00:00: forbidden"
        );
    }
}
