//! A kubeconfig's credential plugin. It may prompt, so it is run again only once its answer is of no more use.

use std::io::{self, IsTerminal, Read};
use std::num::NonZeroUsize;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use http::HeaderValue;
use kinquest_model::Time;
use kube::config::{ExecConfig, ExecInteractiveMode};
use lru::LruCache;
use parking_lot::Mutex;
use rustls::sign::CertifiedKey;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::credentials::{bearer, certified};

/// A plugin that fails, or whose answer is refused, is left alone for this long.
pub const REST: Duration = Duration::from_secs(5);
const MOST_OUTPUT_BYTES: u64 = 1 << 20;
const MOST_PLUGINS: NonZeroUsize = NonZeroUsize::new(16).unwrap();

/// By server and settings, since a command that waits for a cluster reads its kubeconfig over and over.
static PLUGINS: LazyLock<Mutex<LruCache<Value, Arc<Plugin>>>> =
    LazyLock::new(|| Mutex::new(LruCache::new(MOST_PLUGINS)));

pub struct Plugin {
    exec: ExecConfig,
    last_run: Arc<tokio::sync::Mutex<Option<Run>>>,
}

struct Run {
    ended: Instant,
    outcome: Result<Arc<Issued>, String>,
}

pub struct Issued {
    pub token: Option<HeaderValue>,
    pub certificate: Option<Arc<CertifiedKey>>,
    expires: Option<Time>,
    refused: AtomicBool,
}

impl Issued {
    /// The server has answered 401 to it.
    pub fn refuse(&self) {
        self.refused.store(true, Relaxed);
    }

    fn is_good(&self) -> bool {
        !self.refused.load(Relaxed) && self.expires.is_none_or(|expires| Time::now() < expires)
    }
}

impl Plugin {
    pub fn shared(server: String, exec: ExecConfig) -> Arc<Plugin> {
        let key = json!([server, exec]);
        PLUGINS.lock().get_or_insert(key, || Arc::new(Plugin { exec, last_run: Arc::default() })).clone()
    }

    pub async fn issued(&self) -> Result<Arc<Issued>, String> {
        let mut last_run = self.last_run.clone().lock_owned().await;
        if let Some(Run { ended, outcome }) = &*last_run
            && (ended.elapsed() < REST || outcome.as_ref().is_ok_and(|issued| issued.is_good()))
        {
            return outcome.clone();
        }
        let exec = self.exec.clone();
        // The lock goes with it, so that a request that gives up waiting does not start a second prompt.
        let running = tokio::task::spawn_blocking(move || {
            let name = exec.command.as_deref().unwrap_or_default();
            let outcome =
                run(&exec).map(Arc::new).map_err(|why| format!("the credential plugin {name:?} {why}"));
            last_run.insert(Run { ended: Instant::now(), outcome }).outcome.clone()
        });
        running.await.map_err(|error| error.to_string())?
    }
}

fn run(exec: &ExecConfig) -> Result<Issued, String> {
    let interactive = exec.interactive_mode != Some(ExecInteractiveMode::Never) && io::stdin().is_terminal();
    if exec.interactive_mode == Some(ExecInteractiveMode::Always) && !interactive {
        return Err("needs a terminal (interactiveMode: Always)".into());
    }
    let mut spec = json!({"interactive": interactive});
    if let Some(cluster) = &exec.cluster {
        spec["cluster"] = json!(cluster);
    }
    let info = json!({"kind": "ExecCredential", "apiVersion": exec.api_version, "spec": spec});
    let variables = exec.env.iter().flatten().filter_map(|it| it.get("name").zip(it.get("value")));
    let mut command = Command::new(exec.command.as_deref().unwrap_or_default());
    command.args(exec.args.iter().flatten()).envs(variables).env("KUBERNETES_EXEC_INFO", info.to_string());
    exec.drop_env.iter().flatten().for_each(|name| _ = command.env_remove(name));
    command.stdin(if interactive { Stdio::inherit() } else { Stdio::null() }).stdout(Stdio::piped());

    let mut output = Vec::new();
    let ended = command.spawn().and_then(|mut child| {
        let read = child.stdout.take().map(|pipe| pipe.take(MOST_OUTPUT_BYTES).read_to_end(&mut output));
        child.wait().and_then(|status| read.transpose().map(|_| status))
    });
    match ended {
        Ok(status) if status.success() => read(&output),
        Ok(status) => Err(format!("failed ({status})")),
        Err(error) => {
            let hint =
                exec.install_hint.as_deref().map(|hint| format!("\n{}", hint.trim())).unwrap_or_default();
            Err(format!("cannot be run: {error}{hint}"))
        }
    }
}

/// No error quotes the output, which holds credentials.
fn read(output: &[u8]) -> Result<Issued, String> {
    #[derive(Deserialize)]
    struct Answer {
        status: Status,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Status {
        token: Option<String>,
        client_certificate_data: Option<String>,
        client_key_data: Option<String>,
        expiration_timestamp: Option<Time>,
    }
    let Answer { status } = serde_saphyr::from_slice(output).map_err(|_| "printed no ExecCredential")?;
    let given = |text: Option<String>| text.filter(|text| !text.is_empty());
    let pair = given(status.client_certificate_data).zip(given(status.client_key_data));
    let certificate = pair.map(|(chain, key)| certified(chain.as_bytes(), key.as_bytes())).transpose();
    let token = given(status.token).as_deref().map(bearer).transpose();
    match (token, certificate) {
        (Ok(None), Ok(None)) => Err("gave neither a token nor a certificate with its key".into()),
        (Ok(token), Ok(certificate)) => {
            Ok(Issued { token, certificate, expires: status.expiration_timestamp, refused: false.into() })
        }
        (Err(why), _) | (_, Err(why)) => Err(format!("gave credentials that cannot be used: {why}")),
    }
}
