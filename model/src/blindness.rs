//! The reasons that a watch gives in a [`Claim::Blind`](crate::Claim) and that readers tell apart.
//!
//! Stores hold them as they are written here, so they are part of the log's encoding.

pub const EXCLUDED: &str = "left out by --exclude";
pub const NOT_INCLUDED: &str = "left out by --include";
pub const CLUSTER_SCOPED: &str = "left out by --namespaced-only";
/// The namespaces follow it.
pub const OUTSIDE: &str = "outside --namespace";
pub const NEW: &str = "the resource was new, and had not been listed yet";
pub const UNWATCHABLE: &str =
    "its list has no resourceVersion to watch from, so it is listed every 5 minutes";
pub const FORBIDDEN: &str = "forbidden (403): it needs list and watch";
pub const NO_DISCOVERY: &str = "its API group did not answer discovery";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blindness {
    /// Nothing went wrong: it was left out, or its next list is yet to come.
    Expected,
    /// The cluster does not offer it to this identity, and asking again would not help.
    Withheld,
    Failed,
}

impl Blindness {
    pub fn of(reason: &str) -> Blindness {
        match reason {
            EXCLUDED | NOT_INCLUDED | CLUSTER_SCOPED | NEW | UNWATCHABLE => Blindness::Expected,
            _ if reason.starts_with(OUTSIDE) => Blindness::Expected,
            FORBIDDEN | NO_DISCOVERY => Blindness::Withheld,
            _ => Blindness::Failed,
        }
    }
}
