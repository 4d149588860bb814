//! Timelines and wait chains as SVG, for the bundle's report and the page.
//!
//! A drawing has no script and no inline style, so it suits a strict content security policy: every
//! colour comes from [`STYLE`]. All cluster text is escaped.

mod axis;
mod chain;
mod lane;
mod legend;
mod marks;
mod scale;
mod svg;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub use chain::wait_chain;
use kinquest_model::answer::{Clock, Entry, Lane, Timeline};
use kinquest_model::{Ref, Span};
pub use legend::legend;
use scale::Scale;
pub use scale::extent;
use svg::{Svg, element};

/// The style sheet for every drawing. Its colours follow the `color-scheme` of the element around it.
pub const STYLE: &str = include_str!("drawing.css");

/// Which part of a timeline to draw.
#[derive(Clone, Debug)]
pub struct Viewport {
    /// By default the timeline's whole [`extent`].
    pub window: Option<Span>,
    /// Positions among the [`lane_count`] lanes. The time scale does not depend on them.
    pub lanes: Range<usize>,
    /// In pixels, with the column of names.
    pub width: u32,
    /// Shrinks quiet stretches, so that a race of milliseconds and a stall of hours fit in one picture.
    /// Otherwise time runs evenly.
    pub elastic: bool,
    /// The position of an entry to highlight.
    pub selected: Option<usize>,
    /// Leave it out to draw it apart with [`time_axis`], as for a header that stays in place.
    pub axis: bool,
}

/// The name that [`Viewport`] was released under.
pub type View = Viewport;

impl Default for Viewport {
    fn default() -> Viewport {
        Viewport {
            window: None,
            lanes: 0..usize::MAX,
            width: 1120,
            elastic: true,
            selected: None,
            axis: true,
        }
    }
}

/// Where the parts of a drawing lead. `()` links nothing.
pub trait Links {
    fn object(&self, _object: &Ref) -> Option<String> {
        None
    }

    /// A lane also tells which life is meant, where there is no UID.
    fn lane(&self, lane: &Lane) -> Option<String> {
        self.object(&lane.object)
    }

    /// `index` is the entry's position in the timeline.
    fn entry(&self, _index: usize, _entry: &Entry) -> Option<String> {
        None
    }
}

impl Links for () {}

/// The timeline's lanes, and one more at the end if some entries belong to no recorded life.
pub fn lane_count(timeline: &Timeline) -> usize {
    let lanes = timeline.lanes.len();
    lanes + usize::from(timeline.entries.iter().any(|entry| lane_of(timeline, entry) == lanes))
}

fn lane_of(timeline: &Timeline, entry: &Entry) -> usize {
    entry.lane.map_or(usize::MAX, |lane| lane as usize).min(timeline.lanes.len())
}

/// What every part of one timeline drawing needs.
struct Canvas<'a> {
    timeline: &'a Timeline,
    scale: Scale,
    clock: Clock,
    /// Where the column of names ends.
    names_end: f64,
    width: f64,
    selected: Option<usize>,
    links: &'a dyn Links,
}

impl<'a> Canvas<'a> {
    fn new(timeline: &'a Timeline, view: &Viewport, links: &'a dyn Links) -> Canvas<'a> {
        let width = f64::from(view.width.clamp(320, 16_000));
        let names_end = (width * 0.23).clamp(110.0, 300.0).round();
        let window = view.window.unwrap_or_else(|| extent(timeline));
        let scale = Scale::new(timeline, window, names_end + 22.0..width - 26.0, view.elastic);
        Canvas {
            timeline,
            scale,
            clock: Clock::of(&timeline.coverage),
            names_end,
            width,
            selected: view.selected,
            links,
        }
    }

    fn root(&self, class: &str, height: f64, label: &str) -> svg::Element {
        let root = svg::root(class, self.width, height, label).set("data-scale", self.scale.describe());
        root.set("data-from", self.scale.window.from).set("data-to", self.scale.window.to)
    }
}

/// The time axis alone, to the same scale as [`timeline`] and with the same `data-scale`.
pub fn time_axis(timeline: &Timeline, view: &Viewport) -> String {
    let canvas = Canvas::new(timeline, view, &());
    let mut svg = Svg::default();
    svg.within(canvas.root("kq-time-axis", axis::HEIGHT, "Time axis"), |svg| {
        axis::grid(svg, &canvas, 23.0..axis::HEIGHT);
        axis::labels(svg, &canvas);
    });
    svg.finish()
}

/// In pixels. A lane is taller by a row for each of its finalizers.
pub fn lane_height(timeline: &Timeline, lane: usize) -> u32 {
    lane::height(timeline.lanes.get(lane)) as u32
}

/// A lane for each life, with its finalizers, its stamp and what happened to it, under a time axis.
///
/// The root's `data-scale` lists `x:microseconds` pairs between which time runs evenly, so that a script can
/// turn a position into a time. A lane has `data-lane` and `data-uid`. A mark has `data-entry`, its position
/// in the timeline, with `data-entries` where it covers others.
pub fn timeline(timeline: &Timeline, view: &Viewport, links: &dyn Links) -> String {
    let canvas = Canvas::new(timeline, view, links);
    let count = lane_count(timeline);
    let shown = view.lanes.start.min(count)..view.lanes.end.min(count);
    let mut entries = vec![Vec::new(); count];
    for (index, entry) in timeline.entries.iter().enumerate() {
        entries[lane_of(timeline, entry)].push((index, entry));
    }
    let heights = shown.clone().map(|index| lane::height(timeline.lanes.get(index)));
    let mut top = if view.axis { axis::HEIGHT } else { 0.0 };
    let height = top + heights.sum::<f64>().max(lane::height(None));

    let mut svg = Svg::default();
    let root = canvas.root("kq-timeline", height, "Timeline, with a lane for each object");
    svg.within(root.set("data-lanes", count), |svg| {
        svg.raw(axis::HATCH);
        axis::grid(svg, &canvas, top / 2.0..height);
        if view.axis {
            axis::labels(svg, &canvas);
        }
        for index in shown.clone() {
            lane::draw(svg, &canvas, index, &entries[index], top);
            top += lane::height(timeline.lanes.get(index));
        }
        if count == 0 {
            let note = element("text", "kq-note kq-middle").at(canvas.width / 2.0, top + 28.0);
            svg.text(note, "Nothing was recorded here");
        }
    });
    svg.finish()
}
