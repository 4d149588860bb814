//! What can be asked. Each question is flat, so that it is also a URL's query string.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Time;
use crate::answer::Propagation;

/// How long a wait may last before it is a stall, unless a question says otherwise.
pub const DEFAULT_STALL_SECONDS: f64 = 120.0;

macro_rules! question {
    ($(#[$doc:meta])* $name:ident { $($fields:tt)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(default, rename_all = "camelCase")]
        pub struct $name { $($fields)* }
    };
}

question! {
    /// About one object: for `why`, `show` and `tree`.
    ObjectQuestion {
        /// `KIND[.GROUP]/NAME`, with the kind as kubectl takes it. May be left out where `uid` is given.
        pub object: Option<String>,
        /// Without one, the name is looked for in every namespace.
        pub namespace: Option<String>,
        /// Picks one life of the name; otherwise the one alive at `at`, else the latest. For a life that has
        /// no UID, `@` and a time at which it was alive.
        pub uid: Option<String>,
        /// The moment to answer for; by default the end of the object's coverage.
        pub at: Option<Time>,
        /// Seconds that a wait may last before it is a stall; 120 by default.
        pub stall_after: Option<f64>,
    }
}

question! {
    /// About what happened: to an object's family, by one identity, or else in a namespace or the cluster.
    TimelineQuestion {
        /// `KIND[.GROUP]/NAME`.
        pub object: Option<String>,
        pub namespace: Option<String>,
        pub uid: Option<String>,
        /// Picks the life of the name that was alive then. With `until` no later, nothing after it is known.
        pub at: Option<Time>,
        /// A username, or `NAMESPACE:NAME` for a service account.
        pub actor: Option<String>,
        pub since: Option<Time>,
        pub until: Option<Time>,
        /// Keeps the latest entries; 1,000 by default.
        pub limit: Option<u32>,
    }
}

question! {
    /// About how one object changed.
    DiffQuestion {
        /// `KIND[.GROUP]/NAME`.
        pub object: Option<String>,
        pub namespace: Option<String>,
        pub uid: Option<String>,
        /// Picks the life of the name that was alive then.
        pub at: Option<Time>,
        pub since: Option<Time>,
        pub until: Option<Time>,
        /// Only the change that made this version.
        pub resource_version: Option<String>,
        /// Only changes at or below this path, such as `spec.containers[name=app].image`.
        pub field: Option<String>,
        /// Keeps the latest changes; 200 by default.
        pub limit: Option<u32>,
    }
}

question! {
    /// About who set one object's fields.
    BlameQuestion {
        /// `KIND[.GROUP]/NAME`.
        pub object: Option<String>,
        pub namespace: Option<String>,
        pub uid: Option<String>,
        /// The moment to answer for; by default the end of the object's coverage.
        pub at: Option<Time>,
        /// Reads no revision from before this.
        pub since: Option<Time>,
        /// Gives the history of what is at or below this path, such as `spec.containers[name=app].image`.
        pub field: Option<String>,
        /// With `field`, keeps the latest changes; 200 by default.
        pub limit: Option<u32>,
    }
}

impl BlameQuestion {
    /// The same object at the same moment.
    pub fn subject(&self) -> ObjectQuestion {
        let BlameQuestion { object, namespace, uid, at, .. } = self.clone();
        ObjectQuestion { object, namespace, uid, at, stall_after: None }
    }
}

impl From<ObjectQuestion> for BlameQuestion {
    fn from(ObjectQuestion { object, namespace, uid, at, .. }: ObjectQuestion) -> BlameQuestion {
        BlameQuestion { object, namespace, uid, at, ..BlameQuestion::default() }
    }
}

question! {
    /// About everything in a part of the cluster: for `stuck` and `check`.
    SurveyQuestion {
        /// Without one, the whole cluster.
        pub namespace: Option<String>,
        /// A label selector.
        pub selector: Option<String>,
        /// `check` leaves out findings that ended before this.
        pub since: Option<Time>,
        /// The moment to answer for; by default the end of coverage.
        pub at: Option<Time>,
        /// Seconds that a wait may last before it is a stall; 120 by default.
        pub stall_after: Option<f64>,
        /// Only these rules, separated by commas.
        pub rules: Option<String>,
        /// Findings to silence, separated by commas: `RULE`, or `RULE:KIND/NAMESPACE/NAME` with `*` as a wildcard.
        pub ignore: Option<String>,
    }
}

question! {
    /// Finds objects, deleted ones too, latest first.
    SearchQuestion {
        /// Part of a name, the start of a UID, or an object as answers write it, such as `Secret edge/dns`.
        pub text: Option<String>,
        /// A kind, as kubectl takes it.
        pub kind: Option<String>,
        pub namespace: Option<String>,
        /// A label selector.
        pub selector: Option<String>,
        /// Only objects whose deletion was asked for.
        pub deleted: Option<bool>,
        pub since: Option<Time>,
        pub until: Option<Time>,
        /// The moment to answer for; by default the end of coverage.
        pub at: Option<Time>,
        /// 100 by default.
        pub limit: Option<u32>,
        pub offset: Option<u32>,
    }
}

question! {
    /// About what deleting one object, or several at once, would do.
    ImpactQuestion {
        /// `KIND[.GROUP]/NAME`; or with `selector`, a kind alone.
        pub object: Option<String>,
        pub namespace: Option<String>,
        pub uid: Option<String>,
        /// A label selector.
        pub selector: Option<String>,
        /// Several objects, separated by commas: `KIND[.GROUP]/[NAMESPACE/]NAME`, with `%2C` for a comma in a name.
        pub objects: Option<String>,
        /// The moment to answer for; by default the end of coverage.
        pub at: Option<Time>,
        /// `background` by default, as in kubectl.
        pub cascade: Option<Propagation>,
    }
}

question! {
    /// About bringing back one deleted object, or several.
    RestoreQuestion {
        /// `KIND[.GROUP]/NAME`; or with `selector`, a kind alone.
        pub object: Option<String>,
        pub namespace: Option<String>,
        pub uid: Option<String>,
        /// A label selector.
        pub selector: Option<String>,
        /// Several objects, separated by commas: `KIND[.GROUP]/[NAMESPACE/]NAME`, with `%2C` for a comma in a name.
        pub objects: Option<String>,
        /// Takes the life and the state of this moment; by default the last before the deletion.
        pub at: Option<Time>,
        /// Also all that went in the same deletion, and what that needs.
        pub cascade: Option<bool>,
    }
}
