//! Finds a cluster's settings where kubectl does.

use std::net::IpAddr;
use std::path::PathBuf;

use http::Uri;
use kube::Config;
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};

use super::{Target, unusable};
use crate::live::Error;

/// Fills in the target's context.
pub async fn configure(target: &mut Target) -> Result<Config, Error> {
    let kubeconfig = match &target.kubeconfig {
        Some(path) => Kubeconfig::read_from(path),
        None => merged(std::env::var_os("KUBECONFIG").iter().flat_map(std::env::split_paths)),
    };
    let unnamed = target.kubeconfig.is_none() && target.context.is_none();
    let kubeconfig = match kubeconfig {
        Ok(kubeconfig) => kubeconfig,
        Err(_) if unnamed && std::env::var_os("KUBERNETES_SERVICE_HOST").is_some() => {
            return Config::incluster().map_err(unusable);
        }
        // The parser's message quotes the file, which holds credentials.
        Err(KubeconfigError::Parse(_)) => {
            return Err(unusable("the kubeconfig is not valid YAML of that kind"));
        }
        Err(error) => return Err(unusable(error)),
    };
    target.context = target.context.take().or_else(|| kubeconfig.current_context.clone());
    let contexts: Vec<&str> = kubeconfig.contexts.iter().map(|context| context.name.as_str()).collect();
    if let Some(context) = target.context.as_deref().filter(|context| !contexts.contains(context)) {
        return Err(unusable(format!("the kubeconfig has no context {context:?}, only {contexts:?}")));
    }
    let own_proxy = target.context.as_deref().and_then(|context| proxy_of(&kubeconfig, context));
    let options = KubeConfigOptions { context: target.context.clone(), ..KubeConfigOptions::default() };
    let mut config = Config::from_custom_kubeconfig(kubeconfig, &options).await.map_err(unusable)?;
    // What the kubeconfig names is always used, and `HTTPS_PROXY` only for HTTPS to another machine.
    let is_proxied = config.cluster_url.scheme_str() == Some("https") && !is_loopback(&config.cluster_url);
    config.proxy_url = own_proxy.or(config.proxy_url.filter(|_| is_proxied));
    Ok(config)
}

/// The files of a `KUBECONFIG` list that exist. Without any, the library finds the default or words the error.
fn merged(list: impl Iterator<Item = PathBuf>) -> Result<Kubeconfig, KubeconfigError> {
    let present = list.filter(|path| !matches!(path.try_exists(), Ok(false)));
    present.map(Kubeconfig::read_from).reduce(|all, next| all?.merge(next?)).unwrap_or_else(Kubeconfig::read)
}

fn proxy_of(kubeconfig: &Kubeconfig, context: &str) -> Option<Uri> {
    let context = kubeconfig.contexts.iter().find(|it| it.name == context)?.context.as_ref()?;
    let cluster = kubeconfig.clusters.iter().find(|it| it.name == context.cluster)?.cluster.as_ref()?;
    cluster.proxy_url.as_ref()?.parse().ok()
}

fn is_loopback(server: &Uri) -> bool {
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.to_canonical().is_loopback())
}
