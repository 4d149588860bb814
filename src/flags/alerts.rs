//! Where alerts go, and which are sent.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use kinquest_alerts::{Address, Choice, Protocol, Receiver, Receivers, Settings};
use kinquest_model::answer::Severity;

use super::duration;

/// URLs are strings here, because clap would quote one that it could not parse.
#[derive(Debug, clap::Args)]
#[group(id = "alert_receivers")]
#[command(next_help_heading = "Alerts")]
pub struct AlertReceiverArgs {
    /// Send alerts to this Alertmanager; name each one of a cluster [repeatable]
    #[arg(long, value_name = "URL", value_delimiter = ',')]
    alertmanager: Vec<String>,
    /// The same, with the URL in a file [repeatable]
    #[arg(long, value_name = "FILE")]
    alertmanager_file: Vec<PathBuf>,
    /// A file with the bearer token for Alertmanager
    #[arg(long, value_name = "FILE")]
    alertmanager_token_file: Option<PathBuf>,
    /// Post JSON here when an alert opens and when it ends; a Slack webhook will do [repeatable]
    #[arg(long, value_name = "URL")]
    notify: Vec<String>,
    /// The same, with the URL in a file [repeatable]
    #[arg(long, value_name = "FILE")]
    notify_file: Vec<PathBuf>,
    /// A file with the bearer token for --notify
    #[arg(long, value_name = "FILE")]
    notify_token_file: Option<PathBuf>,
    /// The authorities of these receivers, in PEM [default: the system's]
    #[arg(long, value_name = "FILE")]
    alert_ca_file: Option<PathBuf>,
}

#[derive(Debug, clap::Args)]
#[group(id = "alerts")]
pub struct AlertArgs {
    #[command(flatten)]
    receivers: AlertReceiverArgs,
    /// The least severity that is sent
    #[arg(long, value_name = "SEVERITY", default_value = "warning", value_parser = severity())]
    alert_severity: Severity,
    /// Send only what this rule finds or explains [repeatable]
    #[arg(long, value_name = "RULE", value_delimiter = ',')]
    alert_rule: Vec<String>,
    /// Silence RULE, or RULE:KIND/NAMESPACE/NAME with * as a wildcard [repeatable]
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    alert_ignore: Vec<String>,
    /// Send only what is about this namespace or an object in it [repeatable]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    alert_namespace: Vec<String>,
    /// Also say who deletes each object of this kind, such as pvc [repeatable]
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    alert_deletions: Vec<String>,
    /// Where readers reach the page, for a link in each alert
    #[arg(long, value_name = "URL")]
    alert_page_url: Option<String>,
    /// How long an alert waits for more objects of its cause
    #[arg(long, value_name = "DURATION", default_value = "5s", value_parser = duration)]
    alert_wait: Duration,
}

fn severity() -> impl TypedValueParser<Value = Severity> {
    let words = PossibleValuesParser::new(["info", "warning", "error"]);
    words.try_map(|word| serde_json::from_value::<Severity>(word.into()))
}

impl AlertReceiverArgs {
    pub fn receivers(self) -> Vec<Receiver> {
        let of = |protocol, urls: Vec<String>, files: Vec<PathBuf>, token_file| {
            let addresses =
                urls.into_iter().map(Address::Given).chain(files.into_iter().map(Address::File)).collect();
            Receivers { protocol, addresses, token_file, ca_file: self.alert_ca_file.clone() }.each()
        };
        of(Protocol::Alertmanager, self.alertmanager, self.alertmanager_file, self.alertmanager_token_file)
            .chain(of(Protocol::Notify, self.notify, self.notify_file, self.notify_token_file))
            .collect()
    }
}

impl AlertArgs {
    /// None without a receiver. `served` is where this collector serves the page, if that is an address to link to.
    pub fn settings(self, served: Option<String>) -> anyhow::Result<Option<Settings>> {
        let choice = Choice {
            severity: self.alert_severity,
            rules: self.alert_rule,
            ignored: self.alert_ignore,
            namespaces: self.alert_namespace,
            deletions: self.alert_deletions,
        };
        let (receivers, page) = (self.receivers.receivers(), self.alert_page_url.or(served));
        receivers.iter().try_for_each(Receiver::check)?;
        let settings = Settings::new(receivers, choice, page.as_deref(), self.alert_wait)?;
        Ok(Some(settings).filter(|it| !it.receivers().is_empty()))
    }
}
