//! The marks for a lane's entries, and the words beside those that matter most.

use std::ops::Range;

use kinquest_model::Span;
use kinquest_model::answer::{Clock, Entry, EntryKind, Lane};

use super::Canvas;
use super::lane::BAR;
use super::svg::{Svg, element, linked, path, rect, text_width};
use crate::text::{short_actor, short_user, shorten};

/// Marks that are closer than this are drawn as one.
const CLOSEST: f64 = 4.0;
/// How far from a mark the pointer still chooses it.
const REACH: f64 = 9.0;
const MOST_IN_TOOLTIP: usize = 6;

const DISC: &str = "M-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0";
const DOT: &str = "M-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0";
const DIAMOND: &str = "M0-5.5 5.5 0 0 5.5-5.5 0z";
const SQUARE: &str = "M-3.5-3.5h7v7h-7z";

/// A mark's outline, and how much it matters: of marks that coincide, the weightiest is drawn.
pub(super) fn symbol(kind: EntryKind) -> (&'static str, u8) {
    match kind {
        EntryKind::Stamped => ("M-7.5-7h15L0 8z", 12),
        EntryKind::Deleted => {
            ("M-6.5-4-4-6.5 0-2.5 4-6.5 6.5-4 2.5 0 6.5 4 4 6.5 0 2.5-4 6.5-6.5 4-2.5 0z", 11)
        }
        EntryKind::Refused => ("M-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0M-3.5 3.5l7-7", 10),
        EntryKind::Created => (DISC, 9),
        EntryKind::FinalizerRemoved => (DIAMOND, 8),
        EntryKind::FinalizerAdded => (DIAMOND, 7),
        EntryKind::Exec | EntryKind::TokenMinted => ("M-4-5 5 0-4 5z", 6),
        EntryKind::Listed => (DISC, 5),
        EntryKind::Event => (SQUARE, 4),
        EntryKind::Changed => ("M-1.5-6h3v12h-3z", 3),
        EntryKind::Request => (DOT, 2),
        EntryKind::Log => (SQUARE, 1),
    }
}

/// An entry with its position in the timeline.
type Numbered<'a> = (usize, &'a Entry);

/// Entries that fall on one spot, the weightiest first.
struct Mark<'a> {
    x: f64,
    entries: Vec<Numbered<'a>>,
}

impl Mark<'_> {
    fn weight(&self) -> u8 {
        symbol(self.entries[0].1.kind).1
    }
}

pub(super) fn draw(svg: &mut Svg, canvas: &Canvas, lane: Option<&Lane>, entries: &[Numbered]) {
    let mut marks: Vec<Mark> = Vec::new();
    for &(index, entry) in entries {
        let span = Span::new(entry.time, entry.last.unwrap_or(entry.time).max(entry.time));
        if !span.overlaps(canvas.scale.window) {
            continue;
        }
        let x = canvas.scale.x(entry.time);
        if entry.kind == EntryKind::Refused && span.from < span.to {
            svg.add(path("kq-repeats", format!("M{x:.1} {BAR}H{:.1}", canvas.scale.x(span.to))));
        }
        match marks.last_mut().filter(|mark| (x - mark.x).abs() < CLOSEST) {
            Some(mark) => mark.entries.push((index, entry)),
            None => marks.push(Mark { x, entries: vec![(index, entry)] }),
        }
    }
    for mark in &mut marks {
        mark.entries.sort_by_key(|(_, entry)| std::cmp::Reverse(symbol(entry.kind).1));
    }
    // In order of time, which is the order in which the keyboard reaches them.
    for (position, mark) in marks.iter().enumerate() {
        // Halfway to its neighbours at most, so that a click always goes to the nearest.
        let reach = |other: Option<&Mark>| other.map_or(REACH, |it| REACH.min((it.x - mark.x).abs() / 2.0));
        let (before, after) = (marks[..position].last(), marks.get(position + 1));
        draw_mark(svg, canvas, mark, mark.x - reach(before)..mark.x + reach(after));
    }

    marks.sort_by_key(|mark| std::cmp::Reverse(mark.weight()));
    let mut taken = Vec::new();
    for mark in &marks {
        let entry = mark.entries[0].1;
        if let Some(wordings) = captions(entry, lane) {
            // Repeats are a dotted line, so their caption can also stand at its end.
            let end = entry.last.filter(|_| entry.kind == EntryKind::Refused).map(|it| canvas.scale.x(it));
            let spots: Vec<f64> = [mark.x].into_iter().chain(end).collect();
            caption(svg, canvas, &spots, entry.kind, wordings, &mut taken);
        }
    }
}

fn draw_mark(svg: &mut Svg, canvas: &Canvas, mark: &Mark, target: Range<f64>) {
    let (index, entry) = mark.entries[0];
    let is_selected = mark.entries.iter().any(|(index, _)| Some(*index) == canvas.selected);
    let class = format!("kq-mark kq-{}{}", entry.kind, if is_selected { " kq-selected" } else { "" });
    let all = mark.entries.iter().map(|(index, _)| index.to_string()).collect::<Vec<_>>();
    let group = linked(&class, canvas.links.entry(index, entry))
        .set("data-entry", index)
        .set_some("data-entries", (all.len() > 1).then(|| all.join(" ")))
        .set_some("data-resource-version", entry.resource_version.as_ref())
        .set_some("data-audit-id", entry.request.as_ref().map(|request| &request.audit_id));
    svg.within(group, |svg| {
        let mut lines: Vec<_> =
            mark.entries.iter().take(MOST_IN_TOOLTIP).map(|it| tooltip(it.1, canvas.clock)).collect();
        if all.len() > MOST_IN_TOOLTIP {
            lines.push(format!("and {} more", all.len() - MOST_IN_TOOLTIP));
        }
        svg.title(&lines.join("\n"));
        svg.add(rect("kq-target", target.start, BAR - REACH, target.end - target.start, 2.0 * REACH));
        svg.add(element("circle", "kq-halo").px("cx", mark.x).px("cy", BAR).set("r", REACH));
        svg.add(path("kq-symbol", symbol(entry.kind).0).moved(mark.x, BAR));
    });
}

fn tooltip(entry: &Entry, clock: Clock) -> String {
    let mut line = format!("{}  {}", clock.millis(entry.time), shorten(&entry.summary, 240));
    line.extend((entry.count > 1).then(|| format!(" ({} times)", entry.count)));
    line.extend(entry.actor.as_ref().map(|actor| format!(" · {}", actor.user)));
    line
}

/// What to write beside a mark: in full, and then for when there is less room.
fn captions(entry: &Entry, lane: Option<&Lane>) -> Option<Vec<String>> {
    let actor = entry.actor.as_ref().map(|actor| actor.user.as_str());
    let was_stamped = lane.is_some_and(|lane| lane.stamped_at.is_some());
    let by = |what: &str, user: &str| -> Vec<String> {
        let process = entry.actor.as_ref().filter(|actor| actor.user == user).map(short_actor);
        let names = process.map(|it| shorten(&it, 64)).into_iter().chain([shorten(&short_user(user), 44)]);
        names.map(|name| format!("{what} by {name}")).collect()
    };
    Some(match entry.kind {
        EntryKind::Deleted if was_stamped => vec!["gone".into()],
        // The lane's deleter is the verdict's, which has weighed the evidence.
        EntryKind::Stamped | EntryKind::Deleted => {
            let deleter = lane.and_then(|it| it.deleted_by.as_deref()).or(actor);
            let mut wordings = deleter.map_or(vec!["deleted, actor unknown".into()], |it| by("deleted", it));
            wordings.push("deleted".into());
            wordings
        }
        EntryKind::Refused => {
            let request = entry.request.as_ref();
            let mut outcome = request.and_then(|it| it.code).map_or("refused".into(), |it| it.to_string());
            outcome.extend((entry.count > 1).then(|| format!(" ×{}", entry.count)));
            let asked = format!("{} {outcome}", request.map_or("request", |it| &it.verb));
            let whole = actor.map(|user| format!("{asked}, {}", shorten(&short_user(user), 36)));
            whole.into_iter().chain([asked, outcome]).collect()
        }
        EntryKind::Created => by("created", actor?),
        EntryKind::FinalizerRemoved => by("released", actor?),
        _ => return None,
    })
}

/// Writes the first wording that fits to the right of a spot, or else to its left.
fn caption(
    svg: &mut Svg,
    canvas: &Canvas,
    spots: &[f64],
    kind: EntryKind,
    wordings: Vec<String>,
    taken: &mut Vec<Range<f64>>,
) {
    for words in &wordings {
        let width = text_width(words, 11.0);
        let sides = |&x: &f64| {
            [(x - 6.0..x - 6.0 + width, x - 6.0, ""), (x + 6.0 - width..x + 6.0, x + 6.0, " kq-end")]
        };
        for (place, anchor, side) in spots.iter().flat_map(sides) {
            let is_inside = place.start > canvas.names_end + 4.0 && place.end < canvas.width - 2.0;
            if is_inside
                && taken.iter().all(|other| other.end + 6.0 < place.start || place.end + 6.0 < other.start)
            {
                svg.text(element("text", &format!("kq-caption kq-{kind}{side}")).at(anchor, 17.0), words);
                return taken.push(place);
            }
        }
    }
}
