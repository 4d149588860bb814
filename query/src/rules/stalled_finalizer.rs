//! A finalizer is held past the threshold.

use std::rc::Rc;

use kinquest_model::answer::{Confidence, Severity};
use kinquest_model::{Span, spoken};

use super::advice;
use super::draft::Draft;
use crate::case::Case;
use crate::lives::{Life, cite_state, last_holds};
use crate::waits::{Chain, Stall};
use crate::wording::listed;

pub fn check(case: &Case, life: &Rc<Life>) -> Vec<Draft> {
    let Some(stall) = case.stalls.of(life) else { return Vec::new() };
    let chain = case.waits.chain(life, stall.moment);
    let has = if stall.to.is_some() { "" } else { "has " };
    let held = last_holds(life)
        .iter()
        .filter(|it| stall.finalizers.iter().any(|name| name == it.name))
        .filter_map(|it| it.held(life))
        .max();
    let held = spoken(held.unwrap_or(stall.span().length()));
    let mut summary = match stall.finalizers.is_empty() {
        true => format!(
            "no finalizer holds {}, but {held} past its deadline its kubelet had not confirmed that it stopped",
            life.label()
        ),
        false => format!("{} {has}held {} for {held}", listed(&stall.finalizers), life.label()),
    };
    let direct: Vec<_> =
        chain.links.iter().filter(|link| link.depth == 1 && link.wait.finalizer.is_some()).collect();
    if !direct.is_empty() {
        summary += &format!(", waiting for {}", listed(direct.iter().map(|link| link.wait.on.label())));
    }
    let complaint = case.remarks.complaint(life, Span::new(life.stamped.unwrap_or(stall.from), stall.moment));
    if let Some(complaint) = &complaint {
        summary += &format!("; {}", complaint.quoted());
    }
    let is_mute = direct.is_empty() && complaint.is_none() && !stall.finalizers.is_empty();
    let severity = match stall.to {
        _ if waits_on_absent_manager(case, &stall, &chain) => {
            summary +=
                "; this control plane runs no controller manager or kubelet, so nothing will release it";
            Severity::Info
        }
        Some(_) => Severity::Warning,
        None => Severity::Error,
    };
    let draft = Draft::of_stall(case, life, &stall, summary)
        .severity(severity)
        .confidence(Confidence::Proven)
        .naming(chain.leaves().map(|wait| &wait.on.object).take(20))
        .naming(chain.links.iter().map(|link| &link.wait.on.object))
        .citing(cite_state(life, "the last state that was seen"))
        .citing(complaint.map(|complaint| complaint.citation))
        .next(steps(case, life, &stall, &chain));
    vec![if is_mute && severity > Severity::Info {
        draft.unless_explained("; reason not observable")
    } else {
        draft
    }]
}

/// Whether all that is left to happen is the controller manager's or a kubelet's work, where neither runs.
fn waits_on_absent_manager(case: &Case, stall: &Stall, chain: &Chain) -> bool {
    let is_managers =
        |name: &String| case.catalogue.is_platform(name) && !name.starts_with("customresourcecleanup");
    let is_platform_held = |leaf: &Life| {
        leaf.stamped.is_some() && leaf.shape_at(stall.moment).finalizers.iter().all(is_managers)
    };
    let holders = chain
        .links
        .iter()
        .filter(|link| link.is_leaf)
        .map(|link| if link.wait.is_for_service { &link.wait.waiter } else { &link.wait.on });
    let is_platforms_turn = stall.finalizers.iter().all(is_managers)
        || (!chain.links.is_empty() && holders.into_iter().all(|leaf| is_platform_held(leaf)));
    is_platforms_turn && case.record.lacks_controller_manager()
}

fn steps(case: &Case, life: &Life, stall: &Stall, chain: &Chain) -> Vec<String> {
    // Forcing what merely waits would leave the cause in place.
    if let Some(leaf) = chain.leaves().next() {
        return vec![match (leaf.is_for_service, leaf.on.stamped) {
            (true, _) => format!("kubectl describe {}", leaf.on.object.arguments()),
            (false, Some(_)) => advice::why(&leaf.on.object),
            (false, None) => format!(
                "delete {} if it is no longer needed: {}, and nobody has asked for it to go",
                leaf.on.label(),
                leaf.reason
            ),
        }];
    }
    let logs = stall.finalizers.iter().filter_map(|name| {
        advice::handler_logs(Some(
            &case
                .vitals
                .of(&case.handlers.identify_handler(life, name, stall.moment)?, stall.moment)
                .workload?
                .object,
        ))
    });
    let force = stall.finalizers.iter().filter_map(|name| advice::force(case, life, name));
    logs.chain([advice::timeline(&life.object)]).chain(force).collect()
}
