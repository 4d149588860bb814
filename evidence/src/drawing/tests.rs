use kinquest_model::Time;
use kinquest_model::answer::{Covered, EntryKind, FinalizerSpan, Gap, Lane};

use super::*;

const MARKUP: &str = "<script>alert('x')</script>\" onload=\"";

fn at(millis: i64) -> Time {
    Time::from_micros(1_780_000_000_000_000 + millis * 1000)
}

fn secret(name: &str) -> Ref {
    let (api_version, kind) = ("v1".into(), "Secret".into());
    Ref {
        api_version,
        kind,
        namespace: Some("db".into()),
        name: name.into(),
        uid: Some(format!("uid-{name}")),
    }
}

/// Each lane is created, stamped 5 ms later and still held after an hour.
fn stalled(names: &[&str]) -> Timeline {
    let lane = |name: &&str| Lane {
        object: secret(name),
        tie: None,
        depth: 0,
        created_at: Some(at(0)),
        stamped_at: Some(at(5)),
        deleted_by: Some(format!("deleter-of-{name}")),
        gone_at: None,
        finalizers: vec![FinalizerSpan { name: format!("hold/{name}"), from: at(0), to: None }],
    };
    let entry = |kind, millis, lane: usize| Entry {
        time: at(millis),
        kind,
        object: secret(names[lane]),
        lane: Some(lane as u32),
        actor: None,
        summary: names[lane].into(),
        statement: Default::default(),
        resource_version: Some(names[lane].into()),
        request: None,
        count: 1,
        last: None,
    };
    let created = (0..names.len()).map(|lane| entry(EntryKind::Created, 0, lane));
    Timeline {
        object: None,
        actor: None,
        lanes: names.iter().map(lane).collect(),
        entries: created.chain((0..names.len()).map(|lane| entry(EntryKind::Stamped, 5, lane))).collect(),
        truncated: false,
        notes: Vec::new(),
        coverage: Covered { from: Some(at(0)), to: Some(at(3_600_000)), ..Covered::default() },
    }
}

#[test]
fn a_race_before_a_long_stall_stays_apart_only_on_the_elastic_scale() {
    let draw = |elastic| timeline(&stalled(&["a"]), &Viewport { elastic, ..Viewport::default() }, &());
    assert_eq!(draw(true).matches("data-entry=").count(), 2);
    assert!(draw(false).contains(r#"data-entry="1" data-entries="1 0""#));
    assert!(draw(false).contains("deleted by deleter-of-a"));
}

#[test]
fn only_the_lanes_and_entries_in_view_are_drawn() {
    let view = Viewport { lanes: 1..2, window: Some(Span::new(at(2), at(9))), ..Viewport::default() };
    let svg = timeline(&stalled(&["a", "b", "c"]), &view, &());
    assert_eq!(svg.matches("data-lane=").count(), 1);
    assert_eq!(svg.matches("data-entry=").count(), 1);
    assert!(svg.contains(r#"data-uid="uid-b""#) && svg.contains(r#"data-entry="4""#));
}

#[test]
fn a_gap_shades_only_the_lanes_of_its_resource() {
    let shaded = |resource: &str| {
        let mut answer = stalled(&["a"]);
        let (source, resource) = (kinquest_model::Source::Watch, Some(resource.to_owned()));
        let gap = Gap { source, from: at(9), to: at(99), resource, namespace: None, reason: "down".into() };
        answer.coverage.gaps.push(gap);
        timeline(&answer, &Viewport::default(), &()).contains("data-gap")
    };
    assert!(shaded("secrets"));
    assert!(!shaded("pods") && !shaded("secrets.example.com"));
}

#[test]
fn cluster_text_stays_text() {
    let svg = timeline(&stalled(&[MARKUP]), &Viewport { width: 4000, ..Viewport::default() }, &());
    assert!(svg.contains("&lt;script&gt;"));
    assert!(!svg.contains("<script") && !svg.contains("\" onload") && !svg.contains("style="));
}

#[test]
fn odd_views_still_draw() {
    let mut homeless = stalled(&["a"]);
    homeless.entries[0].lane = Some(7);
    assert_eq!(lane_count(&homeless), 2);
    let windows = [Span::ALL, Span::instant(Time::MAX), Span::new(at(9), at(1)), Span::instant(Time::MIN)];
    for answer in [stalled(&[]), homeless] {
        for (window, elastic) in windows.iter().flat_map(|window| [(*window, true), (*window, false)]) {
            let view = Viewport {
                window: Some(window),
                width: 0,
                elastic,
                lanes: 1..99,
                selected: Some(99),
                axis: elastic,
            };
            let svg = timeline(&answer, &view, &());
            assert!(svg.ends_with("</svg>") && !svg.contains("NaN") && !svg.contains("inf"));
        }
    }
}

#[test]
fn ticks_and_tooltips_carry_their_date_once_the_record_spans_days() {
    let mut stall = stalled(&["a"]);
    let dated =
        |stall: &Timeline| timeline(stall, &Viewport::default(), &()).matches("2026-05-28 20:26:").count();
    assert_eq!(dated(&stall), 0);
    stall.coverage.to = Some(at(5 * 86_400_000));
    assert!(dated(&stall) > 2 && time_axis(&stall, &Viewport::default()).contains("2026-06-02 20:26:40"));
}
