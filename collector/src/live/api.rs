//! The API server as the recorder sees it: a GET that gives raw bytes, and the ways in which it fails.

use std::fmt;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures::StreamExt;
use futures::stream::BoxStream;
use kinquest_model::blindness;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::time::{Instant, sleep, timeout};

pub const JSON: &str = "application/json";
/// Asks for a list without its objects' contents, where the server can give one.
pub const METADATA: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

/// The API server gives up on anything but a watch after a minute.
pub const LIST_TIMEOUT: Duration = Duration::from_secs(65);
/// For requests that read at most one object.
pub const QUICK_TIMEOUT: Duration = Duration::from_secs(15);
const MAX_DOCUMENT_BYTES: usize = 32 << 20;
const MAX_MESSAGE_CHARS: usize = 240;
const LONGEST_RETRY_SECONDS: u64 = 60;
/// How often, and for how long, a server that is too busy is asked. client-go tries about as often.
const BUSY_TRIES: u32 = 10;
const BUSY_PATIENCE: Duration = Duration::from_secs(60);

pub type Body = BoxStream<'static, Result<Bytes, Failure>>;

#[async_trait]
pub trait Api: Send + Sync {
    /// The body of a successful reply. The caller sets the deadline.
    async fn get(&self, path: &str, accept: &str) -> Result<Body, Failure>;

    /// Reads the credentials again, in case they have been renewed, and gives up idle connections.
    async fn refresh(&self) {}
}

impl dyn Api {
    pub async fn open(&self, path: &str, accept: &str, limit: Duration) -> Result<Body, Failure> {
        timeout(limit, self.get(path, accept)).await.unwrap_or(Err(Failure::Silence))
    }

    pub async fn read<T: DeserializeOwned>(&self, path: &str, accept: &str) -> Result<T, Failure> {
        let fetch = async { read_all(self.get(path, accept).await?).await };
        let bytes = timeout(QUICK_TIMEOUT, fetch).await.unwrap_or(Err(Failure::Silence))?;
        serde_json::from_slice(&bytes).map_err(|_| Failure::Unreadable)
    }
}

/// Repeats a request that the server was too busy for, each time after the pause that it names.
pub async fn patiently<T, F: Future<Output = Result<T, Failure>>>(
    request: impl Fn() -> F,
) -> Result<T, Failure> {
    let (began, mut tries) = (Instant::now(), 0);
    loop {
        tries += 1;
        let pause = match request().await {
            Err(failure) if failure.is_busy() && tries < BUSY_TRIES && began.elapsed() < BUSY_PATIENCE => {
                failure.backoff(1)
            }
            outcome => return outcome,
        };
        sleep(pause).await;
    }
}

pub async fn read_all(mut body: Body) -> Result<Vec<u8>, Failure> {
    let mut bytes = Vec::new();
    while let Some(chunk) = body.next().await {
        bytes.extend_from_slice(&chunk?);
        if bytes.len() > MAX_DOCUMENT_BYTES {
            return Err(Failure::Unreadable);
        }
    }
    Ok(bytes)
}

/// Its text is the reason that a gap is recorded with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    /// An HTTP status, or the same inside a watch.
    Status { code: u16, message: String, retry_after: Duration },
    /// The connection could not be made, or broke.
    Transport(String),
    /// The connection stayed open past its deadline with nothing on it.
    Silence,
    /// The reply was not what Kubernetes sends. It is never quoted, because it may hold a Secret.
    Unreadable,
}

impl Failure {
    /// From a `Status` object. `code` is the HTTP status, where there is one.
    pub fn from_status(code: Option<u16>, status: &[u8]) -> Failure {
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        struct Status {
            code: u16,
            message: String,
            details: Option<Details>,
        }
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        struct Details {
            retry_after_seconds: u64,
        }
        let status: Status = serde_json::from_slice(status).unwrap_or_default();
        Failure::Status {
            code: code.unwrap_or(status.code),
            message: status.message.chars().filter(|c| !c.is_control()).take(MAX_MESSAGE_CHARS).collect(),
            retry_after: Duration::ZERO,
        }
        .retrying_after(status.details.map_or(0, |it| it.retry_after_seconds))
    }

    /// The same, where the server has asked for a pause.
    pub fn retrying_after(mut self, seconds: u64) -> Failure {
        if let Failure::Status { retry_after, .. } = &mut self {
            *retry_after = Duration::from_secs(seconds.min(LONGEST_RETRY_SECONDS)).max(*retry_after);
        }
        self
    }

    pub fn is_busy(&self) -> bool {
        self.code() == Some(429)
    }

    pub fn code(&self) -> Option<u16> {
        match self {
            Failure::Status { code, .. } => Some(*code),
            _ => None,
        }
    }

    pub fn is_forbidden(&self) -> bool {
        self.code() == Some(403)
    }

    /// Whether trying again at once is pointless.
    pub fn is_lasting(&self) -> bool {
        matches!(self.code(), Some(400 | 403 | 405 | 406))
    }

    /// Whether the fault is with the server or the credentials, rather than with one resource.
    pub fn is_general(&self) -> bool {
        matches!(self, Failure::Transport(_) | Failure::Silence) || self.code() == Some(401)
    }

    /// How long to wait after this many failures in a row, with jitter.
    pub fn backoff(&self, failures: u32) -> Duration {
        let longest = match self {
            // These retries reach the server only through one shared check, so they can be frequent.
            _ if self.is_general() => Duration::from_secs(4),
            _ if self.is_lasting() => Duration::from_secs(60),
            _ => Duration::from_secs(30),
        };
        let doubled = Duration::from_millis(250) * 2u32.pow(failures.saturating_sub(1).min(10));
        let wait = doubled.min(longest).mul_f64(rand::random_range(0.75..1.0));
        match self {
            Failure::Status { retry_after, .. } => wait.max(*retry_after),
            _ => wait,
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Failure::Status { code: 401, .. } => f.write_str("the API server refused the credentials (401)"),
            Failure::Status { code: 403, .. } => f.write_str(blindness::FORBIDDEN),
            Failure::Status { code: 429, message, .. } if message.is_empty() => {
                f.write_str("the API server was too busy (429)")
            }
            Failure::Status { code, message, .. } if message.is_empty() => {
                write!(f, "the API server answered {code}")
            }
            Failure::Status { code, message, .. } => write!(f, "the API server answered {code}: {message}"),
            Failure::Transport(cause) => write!(f, "the connection to the API server failed: {cause}"),
            Failure::Silence => f.write_str("the connection to the API server went silent"),
            Failure::Unreadable => f.write_str("the API server's reply could not be read"),
        }
    }
}

/// The `metadata` of a list.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ListMeta {
    pub resource_version: String,
    #[serde(rename = "continue")]
    pub next_page: String,
}

/// A list whose items are left unread.
#[derive(Debug, Deserialize)]
pub struct ListHead {
    pub metadata: ListMeta,
}

/// A path with its query.
pub fn with_query(path: &str, pairs: &[(&str, &str)]) -> String {
    format!("{path}?{}", form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish())
}
