//! The answer to `impact`.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use kinquest_model::answer::{EarlierDeletions, Effect, Impact, Propagation};
use kinquest_model::{Ref, spoken};

use crate::document::{Line, Text};
use crate::parts::{effects, limits};
use crate::words::{counted, grouped};
use crate::{Detail, Document, Setting, text};

const MOST_UNLISTED: usize = 5;

pub fn impact(impact: &Impact, detail: Detail) -> Document {
    let setting = Setting::new(detail, &impact.coverage);
    let setting = impact.objects.first().map_or(setting, |first| setting.about(first));
    let lists = vec![
        ("Hangs", effects::lines(setting, &impact.hangs)),
        ("Lost", effects::lines(setting, &impact.lost)),
        ("Broken", effects::lines(setting, &impact.broken)),
        ("Unjudged", effects::lines(setting, &impact.unjudged)),
        ("Recreated", effects::lines(setting, &impact.recreated)),
        ("Deleted", tree(setting, &impact.deleted)),
        ("Afterwards", tree(setting, &impact.deferred)),
        ("Kept", effects::lines(setting, &impact.kept)),
        ("Earlier", impact.earlier.iter().map(|it| earlier(it).into()).collect()),
        ("First", effects::steps(setting, &impact.steps)),
    ];
    let mut document = Document::default();
    effects::show(document.headline(headline(impact)), setting, &lists);
    document.rows(limits(setting, &notes(setting, impact), &impact.coverage, 1));
    document
}

fn headline(impact: &Impact) -> String {
    let subject = match &impact.objects[..] {
        [only] => only.to_string(),
        several => counted(several.len(), "object"),
    };
    let policy = Some(impact.cascade)
        .filter(|it| *it != Propagation::Background)
        .map(|it| format!(" with --cascade={it}"));
    let at_least = if impact.truncated { "at least " } else { "" };
    let harms = [("hang", &impact.hangs), ("be lost", &impact.lost), ("break", &impact.broken)];
    let harms = harms
        .iter()
        .filter(|(_, all)| !all.is_empty())
        .map(|(verb, all)| format!("{} would {verb}", grouped(all.len())));
    let harms = Some(Text::listed(harms)).filter(|it| !it.is_empty()).map(|it| format!(": {it}"));
    let taken = counted(impact.deleted.len() + impact.deferred.len(), "object");
    format!(
        "Deleting {subject}{} takes {at_least}{taken}{}",
        policy.unwrap_or_default(),
        harms.unwrap_or_default()
    )
}

type Below<'a> = BTreeMap<Option<&'a Ref>, Vec<&'a Effect>>;

/// Takes out what is under one object, last first, each with how many more it stands for and its depth. Unless
/// nothing is to be left out, one stands for its like siblings that have nothing under them.
fn branches<'a>(
    setting: Setting,
    below: &mut Below<'a>,
    parent: Option<&'a Ref>,
    depth: usize,
) -> Vec<(&'a Effect, usize, usize)> {
    let mut groups: Vec<(&Effect, usize, usize)> = Vec::new();
    for effect in below.remove(&parent).unwrap_or_default() {
        let is_leaf = |it: &'a Effect| !below.contains_key(&Some(&it.object));
        let is_alike = |first: &'a Effect| {
            first.object.kind == effect.object.kind && first.reason == effect.reason && is_leaf(first)
        };
        match groups.last_mut() {
            Some((first, others, _)) if !setting.is_wide() && is_alike(first) && is_leaf(effect) => {
                *others += 1
            }
            _ => groups.push((effect, 0, depth)),
        }
    }
    groups.reverse();
    groups
}

/// Each object under the one that takes it along.
fn tree(setting: Setting, all: &[Effect]) -> Vec<Line> {
    let listed: HashSet<&Ref> = all.iter().map(|it| &it.object).collect();
    let mut below = Below::new();
    for effect in all {
        below.entry(effect.because.as_ref().filter(|it| listed.contains(it))).or_default().push(effect);
    }
    let (mut lines, mut pending) = (Vec::new(), branches(setting, &mut below, None, 0));
    while let Some((effect, others, depth)) = pending.pop() {
        let others = text![(others > 0).then(|| format!(" and {} like it", grouped(others)))];
        lines.push(Line { depth, ..effects::line(setting, effect, others) });
        pending.extend(branches(setting, &mut below, Some(&effect.object), depth + 1));
    }
    lines
}

fn earlier(earlier: &EarlierDeletions) -> String {
    let [median, longest] = [earlier.median_seconds, earlier.longest_seconds]
        .map(|it| spoken(Duration::try_from_secs_f64(it).unwrap_or_default()));
    let took = match earlier.longest_seconds {
        0.0 => "no time".to_owned(),
        _ if median == longest => longest,
        _ => format!("{median} as a rule, and at most {longest}"),
    };
    format!("{} of this kind ({}) took {took}", counted(earlier.count, "deletion"), earlier.kind)
}

fn notes(setting: Setting, impact: &Impact) -> Vec<String> {
    let (shown, left_out) = setting.fit(&impact.unlisted, MOST_UNLISTED);
    let more = (left_out > 0).then(|| counted(left_out, "more resource"));
    let unlisted = (!shown.is_empty()).then(|| {
        format!(
            "Not listed, and so not in this answer: {}.",
            Text::listed(shown.iter().map(|it| it.resource.clone()).chain(more))
        )
    });
    let truncated =
        impact.truncated.then(|| "More would go than one answer follows. Ask about a part of it.".to_owned());
    truncated.into_iter().chain(unlisted).chain(impact.notes.iter().cloned()).collect()
}
