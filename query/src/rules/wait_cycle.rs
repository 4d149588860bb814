//! The wait chain returns to its start.

use std::rc::Rc;

use super::advice;
use super::draft::Draft;
use crate::case::Case;
use crate::lives::{Life, cite_stamp};

pub fn check(case: &Case, life: &Rc<Life>) -> Vec<Draft> {
    let Some(stall) = case.stalls.of(life) else { return Vec::new() };
    let own_cycle = |at| {
        case.waits.chain(life, at).cycles.into_iter().find(|cycle| cycle[0] == *life).map(|cycle| (cycle, at))
    };
    let Some((mut cycle, at)) = stall.moments().into_iter().find_map(own_cycle) else { return Vec::new() };
    // Every member reports the cycle from the same start, so that it reads as one finding.
    let start =
        (0..cycle.len()).min_by_key(|index| (cycle[*index].stamped, cycle[*index].id.clone())).unwrap_or(0);
    cycle.rotate_left(start);
    let path: Vec<_> = cycle.iter().chain([&cycle[0]]).map(|member| member.label()).collect();
    let summary =
        format!("{} waits for {}, so none of them can go", path[0], path[1..].join(", which waits for "));
    let first_wait = case.waits.of(&cycle[0], at).into_iter().find(|wait| wait.on == cycle[1 % cycle.len()]);
    let draft = Draft::of_stall(case, &cycle[0], &case.stalls.of(&cycle[0]).unwrap_or(stall), summary)
        .naming(cycle.iter().map(|member| &member.object))
        .citing(cycle.iter().filter_map(|member| cite_stamp(member)))
        .next([format!("break the cycle by removing an owner reference that should not be there: `kinquest tree {}` shows them", cycle[0].object.arguments())])
        .next(first_wait.and_then(|wait| advice::force(case, &cycle[0], &wait.finalizer?)));
    vec![draft]
}
