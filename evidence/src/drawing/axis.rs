//! The time axis, its grid, and the shading of what was not recorded.

use std::ops::Range;
use std::time::Duration;

use kinquest_model::answer::{Clock, Gap};
use kinquest_model::{Ref, Span, Time, group_of, spoken};
use kinquest_present::words::days;

use super::Canvas;
use super::scale::Scale;
use super::svg::{Svg, element, path, rect, text_width};

pub(super) const HEIGHT: f64 = 46.0;

pub(super) const HATCH: &str = concat!(
    r#"<defs><pattern id="kq-hatch" width="7" height="7" patternUnits="userSpaceOnUse" "#,
    r#"patternTransform="rotate(45)"><path class="kq-hatch" d="M3 0v7"/></pattern></defs>"#,
);

pub(super) fn grid(svg: &mut Svg, canvas: &Canvas, Range { start: top, end: bottom }: Range<f64>) {
    for time in ticks(&canvas.scale) {
        svg.add(path("kq-grid", format!("M{:.1} {top}V{bottom}", canvas.scale.x(time))));
    }
    svg.add(path("kq-rule", format!("M{} 0V{bottom}", canvas.names_end)));
}

pub(super) fn labels(svg: &mut Svg, canvas: &Canvas) {
    let scale = &canvas.scale;
    svg.within(element("g", "kq-axis"), |svg| {
        // Where the window spans days, each tick has its own.
        svg.text(element("text", "kq-time").at(12.0, 17.0), &days(scale.window.from, scale.window.from));
        let pace = if scale.elastic && canvas.names_end >= 170.0 { ", quiet times shrunk" } else { "" };
        let summary = format!("{}{pace}", spoken(scale.window.length()));
        svg.text(element("text", "kq-note").at(12.0, 36.0), &summary);

        for time in ticks(scale) {
            let x = scale.x(time);
            let label = tick_label(time, scale.window);
            let half = text_width(&label, 11.0) / 2.0 + 4.0;
            let centre = x.min(canvas.width - half).max(canvas.names_end + half);
            svg.text(element("text", "kq-time kq-middle").at(centre, 17.0), &label);
        }
        if scale.elastic {
            pauses(svg, scale);
        }
    });
}

fn ticks(scale: &Scale) -> Vec<Time> {
    if scale.elastic { knot_ticks(scale) } else { round_ticks(scale) }
}

fn tick_label(time: Time, window: Span) -> String {
    let clock = Clock::over(window);
    if window.length().as_secs() < 3600 { clock.millis(time) } else { clock.seconds(time) }
}

fn tick_spacing(scale: &Scale) -> f64 {
    (text_width(&tick_label(scale.window.to, scale.window), 11.0) * 1.25).max(100.0)
}

/// The moments at which something happened, as far as their labels fit, and always the last.
fn knot_ticks(scale: &Scale) -> Vec<Time> {
    let spacing = tick_spacing(scale);
    let last_label = scale.x(scale.window.to) - spacing / 6.0;
    let (mut ticks, mut free_from) = (Vec::new(), f64::MIN);
    for &(time, x) in &scale.knots {
        if (x >= free_from && x + spacing <= last_label) || time == scale.window.to {
            ticks.push(time);
            free_from = x + spacing;
        }
    }
    ticks
}

fn round_ticks(scale: &Scale) -> Vec<Time> {
    const MILLISECONDS: [i64; 9] = [1, 2, 5, 10, 20, 50, 100, 200, 500];
    const SECONDS: [i64; 18] =
        [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200, 86_400];
    let (from, to) = (scale.window.from.micros(), scale.window.to.micros());
    let room =
        ((scale.x(scale.window.to) - scale.x(scale.window.from)) / (tick_spacing(scale) + 16.0)).max(1.0);
    let least = ((to - from) as f64 / room) as i64;
    let day = 86_400_000_000;
    let mut steps = MILLISECONDS.map(|n| n * 1000).into_iter().chain(SECONDS.map(|n| n * 1_000_000));
    let step = steps.find(|step| *step >= least).unwrap_or((least / day + 1) * day);
    let first = from + (-from).rem_euclid(step);
    (0..).map(|n| first + n * step).take_while(|micros| *micros <= to).map(Time::from_micros).collect()
}

/// Says how long each wide stretch is, since its width no longer does.
fn pauses(svg: &mut Svg, scale: &Scale) {
    for pair in scale.knots.windows(2) {
        let ((from, left), (to, right)) = (pair[0], pair[1]);
        let label = spoken(to - from);
        let half = text_width(&label, 10.0) / 2.0 + 3.0;
        if to - from < Duration::from_millis(1) || right - left < half * 2.0 + 10.0 {
            continue;
        }
        let (left, middle, right) = (left + 2.0, (left + right) / 2.0, right - 2.0);
        let (before, after) = (middle - half, middle + half);
        svg.add(path(
            "kq-bracket",
            format!("M{left:.1} 30v6m0-3H{before:.1}M{after:.1} 33H{right:.1}m0-3v6"),
        ));
        svg.text(element("text", "kq-pause kq-middle").at(middle, 36.5), &label);
    }
}

/// Shades the gaps that bear on one lane.
pub(super) fn shade(svg: &mut Svg, canvas: &Canvas, object: Option<&Ref>, height: f64) {
    let gaps = canvas.timeline.coverage.gaps.iter().enumerate();
    for (index, gap) in gaps.filter(|(_, gap)| object.is_none_or(|object| bears_on(gap, object))) {
        let Some(place) = canvas.scale.stretch(Span::new(gap.from, gap.to)) else { continue };
        let shading = rect("kq-gap", place.start, 0.0, place.end - place.start, height);
        svg.within(shading.set("fill", "url(#kq-hatch)").set("data-gap", index), |svg| {
            let (source, from, to) =
                (gap.source.as_str(), canvas.clock.millis(gap.from), canvas.clock.millis(gap.to));
            svg.title(&format!("Not recorded by {source} from {from} to {to}: {}", gap.reason));
        });
    }
}

/// A lane knows its kind and not its resource, so this goes by the stem that they share.
fn bears_on(gap: &Gap, object: &Ref) -> bool {
    let is_its_resource = |name: &String| {
        let (resource, group) = name.split_once('.').unwrap_or((name, ""));
        let kind = object.kind.to_lowercase();
        let stem = kind.strip_suffix('y').unwrap_or(&kind);
        let is_plural = resource.strip_prefix(stem).is_some_and(|ending| ending.len() <= 3);
        group == group_of(&object.api_version) && (resource == "*" || is_plural)
    };
    gap.resource.as_ref().is_none_or(is_its_resource)
        && (gap.namespace.is_none() || gap.namespace == object.namespace)
}
