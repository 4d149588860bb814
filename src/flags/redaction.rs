//! The redaction flags of the commands that write to a store.

use kinquest_model::redact::SecretPath;

#[derive(Debug, clap::Args)]
#[group(id = "redaction")]
pub struct RedactionArgs {
    /// Also hash the values at this path, as in a Secret: configmaps:data.dsn, '*:spec.apiKey'
    #[arg(long, value_name = "RESOURCE:PATH", env = "KINQUEST_REDACT", value_delimiter = ',')]
    pub redact: Vec<SecretPath>,
}
