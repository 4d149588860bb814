//! The audit webhook and the admission witness.

use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::Context as _;
use kinquest_collector::receivers::{AuditWebhook, Credential, Listener, Metrics, Tls, Witness};

use super::Context;

pub struct Receivers {
    pub audit_webhook: Option<SocketAddr>,
    pub audit_webhook_token_file: Option<PathBuf>,
    pub audit_webhook_client_ca: Option<PathBuf>,
    pub audit_webhook_max_mib: u32,
    pub witness: Option<SocketAddr>,
    pub witness_secret_file: Option<PathBuf>,
    /// The certificate chain of both, and its key.
    pub tls: Option<(PathBuf, PathBuf)>,
}

pub async fn start(settings: Receivers, context: &Context) -> anyhow::Result<()> {
    let metrics = Metrics::register(&mut context.metrics.lock());
    let (journal, redactor) = (&context.journal, &context.redactor);

    if let Some(address) = settings.audit_webhook {
        let token = settings.audit_webhook_token_file.as_deref().map(Credential::token).transpose()?;
        let listener =
            settings.listen("audit webhook", address, settings.audit_webhook_client_ca.clone()).await?;
        let max_bytes = settings.audit_webhook_max_mib << 20;
        let webhook = AuditWebhook::new(journal.clone(), redactor.clone(), token, max_bytes, metrics.clone());
        context.tasks.spawn(listener.serve(webhook.router(), context.shutdown.clone()));
    }
    if let Some(address) = settings.witness {
        let file =
            settings.witness_secret_file.as_deref().context("--witness needs --witness-secret-file")?;
        let secret = Credential::path_segment(file)?;
        let listener = settings.listen("witness", address, None).await?;
        let witness = Witness::new(journal.clone(), redactor.clone(), secret, &context.namespaces, metrics);
        context.tasks.spawn(witness.serve(listener, context.shutdown.clone()));
    }
    Ok(())
}

impl Receivers {
    async fn listen(
        &self,
        name: &str,
        address: SocketAddr,
        client_ca: Option<PathBuf>,
    ) -> anyhow::Result<Listener> {
        let (cert, key) =
            self.tls.clone().context("a receiver needs --receiver-tls-cert and --receiver-tls-key")?;
        let listener = Listener::bind(address, Some(Tls { cert, key, client_ca })).await;
        let listener = listener.with_context(|| format!("the {name} cannot start"))?;
        tracing::info!(address = %listener.local_addr(), "the {name} is listening");
        Ok(listener)
    }
}
