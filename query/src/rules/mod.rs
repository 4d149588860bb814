//! The rules, a file each. A rule looks at one life and says only what the record supports.

mod examiner;
pub mod parts;

pub use examiner::Examiner;
pub use parts::{Diagnosis, Role, Rule};

macro_rules! rules {
    ($($rule:ident,)*) => {
        $(mod $rule;)*
        /// Causes come before their symptoms, and findings are shown in this order.
        pub const RULES: &[Rule] = &[$($rule::RULE,)*];
        /// Each rule's id, with its page in Markdown.
        pub const PAGES: &[(&str, &str)] = &[$(($rule::RULE.id, $rule::RULE.page),)*];
    };
}

rules! {
    wait_cycle,
    api_unavailable,
    node_unconfirmed,
    handler_gone,
    handler_crashing,
    handler_paused,
    handler_disowned,
    cleanup_refused,
    prerequisite_deleted,
    invalid_owner_reference,
    pruned_by_sync_tool,
    stale_cleanup,
    deleted_while_wanted,
    cleanup_skipped,
    create_hit_terminating,
    never_replaced,
    recreated_during_teardown,
    idle_handler,
    missing_owner_reference,
    delete_create_loop,
    field_fight,
    finalizer_forced,
    finalizer_flapping,
    stalled_finalizer,
    hot_loop,
    platform_deletion,
    deleted_after_change,
}
