//! What holds it: its finalizers, and the chain of what they wait for.

use std::time::Duration;

use kinquest_model::answer::{Blocker, Confidence, Finalizer, HandlerBasis, State, Verdict};
use kinquest_model::{Ref, Time, spoken};

use crate::document::{Line, Row, Text, Tone};
use crate::parts::author;
use crate::words::confidence;
use crate::{Setting, text};

const MOST_FINALIZERS: usize = 4;
const MOST_WAITS: usize = 6;

pub(super) fn finalizers(setting: Setting, verdict: &Verdict) -> Vec<Row> {
    let is_there = |finalizer: &Finalizer| finalizer.removed_at.is_none() && verdict.state != State::Gone;
    let mut all: Vec<&Finalizer> = verdict.finalizers.iter().collect();
    all.sort_by_key(|finalizer| (!is_there(finalizer), !finalizer.stalled));
    let (shown, left_out) = setting.fit(&all, MOST_FINALIZERS);
    let row = |finalizer: &&Finalizer| {
        let holds = is_there(finalizer) && verdict.state == State::Terminating;
        let label = match (holds, is_there(finalizer)) {
            (true, _) => "Held by",
            (false, true) => "Finalizer",
            (false, false) => "Released",
        };
        let wait = finalizer.waits_for.as_ref();
        let wait = wait.filter(|_| setting.is_wide() || holds && verdict.blockers.is_empty());
        let leaks = finalizer.leaks.as_ref().filter(|_| setting.is_wide());
        Row::new(label, story(setting, finalizer, holds))
            .and(wait.map(|wait| text!["it waits for ", wait]))
            .and(leaks.map(|leaks| text!["if it is removed by hand, ", leaks]))
    };
    shown.iter().map(row).chain([Row::new("", setting.left_out(left_out))]).collect()
}

pub(super) fn held_for(finalizer: &Finalizer) -> Option<String> {
    finalizer.held_seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).map(spoken)
}

fn story(setting: Setting, finalizer: &Finalizer, holds: bool) -> Text {
    let (wide, name) = (setting.is_wide(), Text::name(&finalizer.name).strong_if(finalizer.stalled));
    let at =
        |time: Option<Time>| Text::from(time.filter(|_| wide).map(|it| text!["at ", setting.tenths(it)]));
    let clause = |verb: &str, parts: &[Text]| {
        let details = Text::joined(parts.iter().cloned(), " ");
        (!details.is_empty()).then(|| text![verb, " ", details])
    };
    let held = held_for(finalizer).filter(|_| !holds).map(|held| format!("after holding it for {held}"));
    let adder = finalizer.added_by.as_ref();
    let added = [author(setting, adder, finalizer.manager.as_deref()), at(finalizer.added_at)];
    let removed =
        [author(setting, finalizer.removed_by.as_ref(), None), at(finalizer.removed_at), held.into()];
    let handler = finalizer.handler.as_ref().filter(|_| holds || wide);
    let handling = match handler {
        Some(it) if !wide && adder.is_some_and(|adder| it.user.as_ref() == Some(&adder.user)) => {
            return text![name, ", added by its handler, ", &it.summary];
        }
        Some(it) if it.basis == HandlerBasis::Unknown => Some(text!["the record identifies no handler"]),
        Some(it) if it.user.is_some() => Some(text!["its handler is ", &it.summary]),
        handler => handler.map(|it| text!["handled by ", &it.summary]),
    };
    let story = Text::joined([Some(name), clause("added", &added), clause("removed", &removed)], ", ");
    Text::joined([story, handling.into()], "; ")
}

/// One line of the wait chain, which stands for blockers that differ only in name.
struct Wait<'a> {
    blocker: &'a Blocker,
    alike: usize,
}

pub(super) fn blockers(setting: Setting, verdict: &Verdict) -> [Row; 2] {
    let path = verdict.cause.as_ref().map_or(&[][..], |cause| &cause.path);
    let is_on_path = |blocker: &Blocker| path.iter().any(|link| link.object == blocker.object);
    let mut waits = Vec::new();
    if !setting.is_brief() || !verdict.blockers.iter().all(is_on_path) {
        gather(&mut verdict.blockers.iter().collect(), &verdict.object, setting.is_wide(), &mut waits);
    }
    let (shown, left_out) = setting.fit(&waits, MOST_WAITS);
    let line = |Wait { blocker, alike }: &Wait| {
        let state = match (blocker.state, blocker.held_by.as_slice()) {
            (State::Live, _) => text!["not being deleted"],
            (state, []) => text![state.as_str()],
            (_, finalizers) => text!["held by ", Text::listed(finalizers.iter().map(Text::name))],
        };
        let reason = (setting.is_wide() || blocker.held_by.is_empty()).then(|| text!["; ", &blocker.reason]);
        let alike = (*alike > 0).then(|| format!(" and {alike} like it"));
        let text = text![setting.object(&blocker.object).strong_if(blocker.leaf), alike, ", ", state, reason];
        let doubt = blocker.confidence.filter(|it| *it < Confidence::Correlated).map(confidence);
        Line { depth: blocker.depth.saturating_sub(1) as usize, ..Line::tagged(text, doubt.into()) }
    };
    [
        Row::list("Waits for", shown.iter().map(line)).and(setting.left_out(left_out)),
        Row::new("Progress", text![verdict.progress.as_ref()].toned(Tone::Good)),
    ]
}

/// Depth first. Each blocker is taken out of `remaining` once, so a cycle ends.
fn gather<'a>(remaining: &mut Vec<&'a Blocker>, waiter: &Ref, wide: bool, waits: &mut Vec<Wait<'a>>) {
    let mut own: Vec<&Blocker> =
        remaining.extract_if(.., |blocker| blocker.waited_on_by == *waiter).collect();
    while !own.is_empty() {
        let blocker = own.remove(0);
        let likeness = |it: &'a Blocker| (&it.object.kind, it.state, &it.held_by, it.leaf);
        let is_alike = |other: &&'a Blocker| likeness(other) == likeness(blocker);
        let alike = Some(own.iter().copied().filter(is_alike).count()).filter(|alike| !wide && *alike > 1);
        own.retain(|other| alike.is_none() || !is_alike(other));
        waits.push(Wait { blocker, alike: alike.unwrap_or(0) });
        if !blocker.leaf {
            gather(remaining, &blocker.object, wide, waits);
        }
    }
}
