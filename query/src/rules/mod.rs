//! The rules, a file each. A rule looks at one life and says only what the record supports.

mod advice;
mod api_unavailable;
mod cleanup_refused;
mod create_hit_terminating;
mod delete_create_loop;
mod deleted_while_wanted;
mod draft;
mod finalizer_flapping;
mod finalizer_forced;
mod handler_gone;
mod idle_handler;
mod intent;
mod invalid_owner_reference;
mod missing_owner_reference;
mod never_replaced;
mod node_unconfirmed;
mod platform_deletion;
mod prerequisite_deleted;
mod pruned_by_sync_tool;
mod recreated_during_teardown;
mod refuser;
mod retirement;
mod stale_cleanup;
mod stalled_finalizer;
mod wait_cycle;

use std::collections::HashSet;
use std::rc::Rc;

use kinquest_model::answer::{Finding, Severity};

use self::draft::Draft;
use crate::case::Case;
use crate::lives::Life;

type Check = fn(&Case, &Rc<Life>) -> Vec<Draft>;

/// Causes come before their symptoms, and findings are shown in this order.
const RULES: [(&str, Check); 20] = [
    ("wait-cycle", wait_cycle::check),
    ("api-unavailable", api_unavailable::check),
    ("node-unconfirmed", node_unconfirmed::check),
    ("handler-gone", handler_gone::check),
    ("cleanup-refused", cleanup_refused::check),
    ("prerequisite-deleted", prerequisite_deleted::check),
    ("invalid-owner-reference", invalid_owner_reference::check),
    ("pruned-by-sync-tool", pruned_by_sync_tool::check),
    ("stale-cleanup", stale_cleanup::check),
    ("deleted-while-wanted", deleted_while_wanted::check),
    ("create-hit-terminating", create_hit_terminating::check),
    ("never-replaced", never_replaced::check),
    ("recreated-during-teardown", recreated_during_teardown::check),
    ("idle-handler", idle_handler::check),
    ("missing-owner-reference", missing_owner_reference::check),
    ("delete-create-loop", delete_create_loop::check),
    ("finalizer-forced", finalizer_forced::check),
    ("finalizer-flapping", finalizer_flapping::check),
    (STALLED_FINALIZER, stalled_finalizer::check),
    (PLATFORM_DELETION, platform_deletion::check),
];

pub const STALLED_FINALIZER: &str = "stalled-finalizer";
pub const PLATFORM_DELETION: &str = "platform-deletion";

pub fn ids() -> impl Iterator<Item = &'static str> {
    RULES.iter().map(|(id, _)| *id)
}

/// Every finding that is about one life.
pub fn findings(case: &Case, life: &Rc<Life>) -> Vec<Finding> {
    let mut found: Vec<Finding> = Vec::new();
    for (rule, check) in RULES {
        // A handler that is gone or refused is not merely idle.
        if rule == "idle-handler"
            && found.iter().any(|it| ["handler-gone", "cleanup-refused"].contains(&it.rule.as_str()))
        {
            continue;
        }
        for draft in check(case, life) {
            let is_explained =
                found.iter().any(|finding| finding.severity > Severity::Info && explains_a_wait(finding));
            found.push(draft.finish(rule, is_explained));
        }
    }
    found
}

/// Whether a finding about an object that hangs says why it does.
pub fn explains_a_wait(finding: &Finding) -> bool {
    const BYSTANDERS: [&str; 6] = [
        "create-hit-terminating",
        "delete-create-loop",
        "finalizer-flapping",
        "finalizer-forced",
        "never-replaced",
        PLATFORM_DELETION,
    ];
    !BYSTANDERS.contains(&finding.rule.as_str())
}

/// Whether a finding says why an object was deleted, and so bears on all that went with it.
pub fn explains_a_deletion(finding: &Finding) -> bool {
    ["invalid-owner-reference", "pruned-by-sync-tool", "stale-cleanup", PLATFORM_DELETION]
        .contains(&finding.rule.as_str())
}

/// Puts the likeliest cause first, and drops what several objects reported alike.
pub fn rank(findings: &mut Vec<Finding>) {
    // A deletion that was only the trigger comes after what went wrong in its wake.
    let is_trigger = |it: &Finding| it.rule == "deleted-while-wanted" && it.severity == Severity::Warning;
    let position = |it: &Finding| (is_trigger(it), ids().position(|id| id == it.rule));
    findings.sort_by_cached_key(|it| {
        (it.severity == Severity::Info, position(it), it.to.is_some(), it.from, it.objects.first().cloned())
    });
    let mut seen = HashSet::new();
    findings.retain(|it| seen.insert((it.rule.clone(), it.objects.first().cloned(), it.summary.clone())));
}

/// Makes one finding of those that say the same of several objects. They must be ranked.
pub fn fold(findings: &mut Vec<Finding>) {
    let mut folded: Vec<Finding> = Vec::new();
    for finding in findings.drain(..) {
        match folded.iter_mut().find(|kept| kept.rule == finding.rule && kept.summary == finding.summary) {
            None => folded.push(finding),
            Some(kept) => {
                let (stronger, weaker) = if finding.severity > kept.severity {
                    (finding, kept.clone())
                } else {
                    (kept.clone(), finding)
                };
                *kept = Draft::from(stronger).naming(&weaker.objects).finish(&weaker.rule, true);
            }
        }
    }
    *findings = folded;
}
