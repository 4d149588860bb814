//! The names under which a summary counts what it read.

use std::fmt;

use serde::{Serialize, Serializer};

/// The outermost envelope that was recognised. Each envelope's file makes its own with `Format::envelope`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Format {
    family: Family,
    id: &'static str,
    phrase: &'static str,
}

/// In the order in which a summary lists them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Family {
    Envelope,
    Dump,
    Log,
}

// Named as the variants of an enum are, which is how callers match on them.
#[allow(non_upper_case_globals)]
impl Format {
    pub const Audit: Format = Format::envelope("audit", "native audit log");
    pub const Shipper: Format = Format::envelope("shipper", "audit log in a log shipper's wrapping");
    pub const KubectlGet: Format = Format::dump("kubectl-get", "kubectl get");
    pub const ClusterInfo: Format = Format::dump("cluster-info", "kubectl cluster-info dump");
    pub const MustGather: Format = Format::dump("must-gather", "must-gather");
    pub const SupportBundle: Format = Format::dump("support-bundle", "support bundle");
    pub const CrustGather: Format = Format::dump("crust-gather", "crust-gather");
    pub const ControllerLog: Format =
        Format { family: Family::Log, id: "controller-log", phrase: "controller log" };

    /// `id` is its name in JSON, and `phrase` its name for people.
    pub(super) const fn envelope(id: &'static str, phrase: &'static str) -> Format {
        Format { family: Family::Envelope, id, phrase }
    }

    const fn dump(id: &'static str, phrase: &'static str) -> Format {
        Format { family: Family::Dump, id, phrase }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.phrase)
    }
}

impl Serialize for Format {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.id)
    }
}
