//! One lane: a life's name, its bar and its finalizers.

use kinquest_model::answer::{Entry, EntryKind, Lane, TieKind};
use kinquest_model::{Span, Time, spoken};

use super::svg::{Svg, capacity, element, linked, path, rect};
use super::{Canvas, axis, marks};
use crate::text::shorten;

/// The middle of the life's bar, from the top of the lane.
pub(super) const BAR: f64 = 31.0;
const FIRST_FINALIZER: f64 = 41.0;
const FINALIZER_ROW: f64 = 17.0;
const MOST_FINALIZER_ROWS: usize = 6;
const INDENT: f64 = 13.0;

pub(super) fn height(lane: Option<&Lane>) -> f64 {
    let rows = lane.map_or(0, |lane| finalizer_names(lane).len().min(MOST_FINALIZER_ROWS));
    FIRST_FINALIZER + 6.0 + rows as f64 * FINALIZER_ROW
}

fn finalizer_names(lane: &Lane) -> Vec<&str> {
    let mut names = Vec::new();
    for span in &lane.finalizers {
        if !names.contains(&span.name.as_str()) {
            names.push(span.name.as_str());
        }
    }
    names
}

pub(super) fn draw(svg: &mut Svg, canvas: &Canvas, index: usize, entries: &[(usize, &Entry)], top: f64) {
    let lane = canvas.timeline.lanes.get(index);
    let object = lane.map(|lane| &lane.object);
    let is_subject = object.is_some() && object == canvas.timeline.object.as_ref();
    let group = element("g", if is_subject { "kq-lane kq-subject" } else { "kq-lane" }).moved(0.0, top);
    let uid = object.and_then(|object| object.uid.as_ref());
    svg.within(group.set("data-lane", index).set_some("data-uid", uid), |svg| {
        svg.add(rect("kq-band", 0.0, 0.0, canvas.width, height(lane)));
        svg.add(path("kq-rule", format!("M0 0H{:.0}", canvas.width)));
        axis::shade(svg, canvas, object, height(lane));
        match lane {
            Some(lane) => {
                name(svg, canvas, lane);
                let lane = aligned(lane, entries);
                life(svg, canvas, &lane);
                finalizers(svg, canvas, &lane);
            }
            None => svg.text(element("text", "kq-note").at(12.0, 28.0), "Other objects"),
        }
        marks::draw(svg, canvas, lane, entries);
    });
}

/// An identity's entries have the times of its requests, a little before their effects. Shrunk time would
/// open a visible hole between a mark and its bar, so the bar begins at the mark.
fn aligned(lane: &Lane, entries: &[(usize, &Entry)]) -> Lane {
    let marked = |kind: EntryKind, seen: Option<Time>| {
        let first = entries.iter().find(|(_, entry)| entry.kind == kind).map(|(_, entry)| entry.time);
        seen.map(|seen| seen.min(first.unwrap_or(seen)))
    };
    let created_at = marked(EntryKind::Created, lane.created_at);
    let mut moved =
        Lane { created_at, stamped_at: marked(EntryKind::Stamped, lane.stamped_at), ..lane.clone() };
    for span in moved.finalizers.iter_mut().filter(|span| Some(span.from) == lane.created_at) {
        span.from = created_at.unwrap_or(span.from);
    }
    moved
}

fn name(svg: &mut Svg, canvas: &Canvas, lane: &Lane) {
    let object = &lane.object;
    let x = 12.0 + f64::from(lane.depth.min(6)) * INDENT;
    let room = canvas.names_end - x - 8.0;
    let tie = lane.tie.as_ref().map(|tie| tie.kind);
    if lane.depth > 0 {
        let class = if tie == Some(TieKind::Owner) { "kq-tie" } else { "kq-tie kq-loose" };
        svg.add(path(class, format!("M{:.0} 7v18q0 4 4 4h2", x - 10.0)));
    }
    let subject = canvas.timeline.object.as_ref();
    let elsewhere =
        object.namespace.as_ref().filter(|_| subject.is_none_or(|it| it.namespace != object.namespace));
    let mut caption = object.kind.clone();
    caption.extend(elsewhere.map(|namespace| format!(" in {namespace}")));
    caption.push_str(match tie {
        None | Some(TieKind::Owner) => "",
        Some(TieKind::Reference) => " · referred to",
        Some(TieKind::Referrer) => " · refers to it",
        Some(TieKind::Label) => " · by label",
        Some(TieKind::Namesake) => " · another life",
    });
    svg.within(linked("kq-object", canvas.links.lane(lane)), |svg| {
        svg.title(&format!("{object}\nUID {}", object.uid.as_deref().unwrap_or("not recorded")));
        svg.text(element("text", "kq-kind").at(x, 18.0), &shorten(&caption, capacity(room, 10.0)));
        svg.text(element("text", "kq-name").at(x, 34.0), &shorten(&object.name, capacity(room, 12.5)));
    });
}

fn life(svg: &mut Svg, canvas: &Canvas, lane: &Lane) {
    let end = lane.gone_at.unwrap_or(Time::MAX);
    let alive = Span::new(lane.created_at.unwrap_or(Time::MIN), end);
    let terminating = lane.stamped_at.map(|stamp| Span::new(stamp, end));
    for (class, span) in [("kq-live", Some(alive)), ("kq-terminating", terminating)] {
        let Some(place) = span.and_then(|span| canvas.scale.stretch(span)) else { continue };
        svg.add(rect(class, place.start, BAR - 4.0, place.end - place.start, 8.0).set("rx", 2));
        if lane.gone_at.is_none() {
            svg.add(path(class, format!("M{:.1} {}l7 7-7 7z", place.end - 1.5, BAR - 7.0)));
        }
    }
}

fn finalizers(svg: &mut Svg, canvas: &Canvas, lane: &Lane) {
    let names = finalizer_names(lane);
    for (row, name) in names.iter().enumerate() {
        let y = FIRST_FINALIZER + row.min(MOST_FINALIZER_ROWS - 1) as f64 * FINALIZER_ROW;
        let spans: Vec<_> = lane.finalizers.iter().filter(|span| span.name == *name).collect();
        let mut label_from = None;
        for span in spans {
            let end = span.to.or(lane.gone_at);
            let whole = Span::new(span.from, end.unwrap_or(Time::MAX));
            let Some(place) = canvas.scale.stretch(whole) else { continue };
            let holding = lane.stamped_at.map(|stamp| Span::new(stamp.max(span.from), whole.to));
            let holding = holding.filter(|held| held.from < held.to);
            svg.within(element("g", "kq-finalizer").set("data-finalizer", name), |svg| {
                let until = end.map_or("the end of the record".into(), |end| canvas.clock.millis(end));
                let known_end = end.or(canvas.timeline.coverage.to).unwrap_or(canvas.scale.window.to);
                let held =
                    holding.map(|it| format!("\nHeld the deletion for {}", spoken(known_end - it.from)));
                let from = canvas.clock.millis(span.from);
                svg.title(&format!("Finalizer {name}, from {from} to {until}{}", held.unwrap_or_default()));
                svg.add(rect("kq-guard", place.start, y, place.end - place.start, 15.0).set("rx", 3));
                if let Some(held) = holding.and_then(|held| canvas.scale.stretch(held)) {
                    svg.add(rect("kq-holding", held.start, y, held.end - held.start, 15.0).set("rx", 3));
                }
            });
            label_from.get_or_insert(place.start);
        }
        if let Some(x) = label_from.filter(|_| row < MOST_FINALIZER_ROWS) {
            finalizer_label(svg, canvas, name, x, y);
        }
    }
}

/// From the span's start, or before it where the lane's end leaves too little room.
fn finalizer_label(svg: &mut Svg, canvas: &Canvas, name: &str, x: f64, y: f64) {
    let (before, after) =
        (capacity(x - canvas.names_end - 10.0, 10.0), capacity(canvas.width - x - 10.0, 10.0));
    let (label, room) = match after >= name.chars().count() || after >= before {
        true => (element("text", "kq-finalizer-name").at(x + 5.0, y + 11.0), after),
        false => (element("text", "kq-finalizer-name kq-end").at(x - 5.0, y + 11.0), before),
    };
    svg.text(label, &shorten(name, room));
}
