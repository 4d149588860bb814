//! Flags that several commands share.

mod address;
mod alerts;
mod cluster;
mod faults;
mod live;
mod logging;
mod objects;
mod redaction;
mod retention;
mod selection;
mod source;
mod target;
mod time;

pub use address::address;
pub use alerts::{AlertArgs, AlertReceiverArgs};
pub use cluster::ClusterArgs;
pub use faults::FaultArgs;
use kinquest_model::question::SurveyQuestion;
pub use kinquest_open::Target;
pub use live::LiveArgs;
pub use logging::LogArgs;
pub use objects::ObjectsArgs;
pub use redaction::RedactionArgs;
pub use retention::RetentionArgs;
pub use selection::SelectionArgs;
pub use source::{CatalogueArgs, DbArgs, SourceArgs};
pub use target::TargetArgs;
pub use time::{RangeArgs, When, duration};

/// Which part of the cluster to look at.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct ScopeArgs {
    /// Look only in this namespace
    #[arg(short, long, value_name = "NAME")]
    namespace: Option<String>,

    /// Look in every namespace, which is also the default
    #[arg(short = 'A', long)]
    all_namespaces: bool,

    /// Only objects with these labels, such as app=web,tier!=cache
    #[arg(short = 'l', long, value_name = "SELECTOR")]
    pub selector: Option<String>,
}

impl ScopeArgs {
    /// As in kubectl, `-A` overrules `-n`.
    pub fn namespace(&self) -> Option<String> {
        self.namespace.clone().filter(|namespace| !self.all_namespaces && !namespace.is_empty())
    }

    pub fn survey(&self) -> SurveyQuestion {
        SurveyQuestion {
            namespace: self.namespace(),
            selector: self.selector.clone(),
            ..SurveyQuestion::default()
        }
    }
}

#[derive(Clone, Copy, Debug, clap::Args)]
pub struct StallArgs {
    /// How long a wait may last before it counts as a stall
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = duration)]
    pub stall_after: std::time::Duration,
}

impl StallArgs {
    pub fn seconds(self) -> Option<f64> {
        Some(self.stall_after.as_secs_f64())
    }
}
