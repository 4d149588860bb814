//! Where messages go, and one attempt to hand some over.
//!
//! A webhook's URL is its password, so no error has any part of a URL, a token or a reply's body.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use kinquest_model::Time;
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Certificate, Client, RequestBuilder, Response, StatusCode};
use url::{Host, Url};

use crate::{digest, message};

const CONNECT_WITHIN: Duration = Duration::from_secs(10);
/// Generous, because a receiver that was given up on may have taken the message all the same.
const ANSWER_WITHIN: Duration = Duration::from_secs(30);
const LONGEST_HOLD: Duration = Duration::from_secs(3600);
const ALERTS_PATH: &str = "/api/v2/alerts";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Alertmanager,
    Notify,
}

#[derive(Clone)]
pub enum Address {
    Given(String),
    File(PathBuf),
}

/// Those that speak one protocol.
#[derive(Clone)]
pub struct Receivers {
    pub protocol: Protocol,
    pub addresses: Vec<Address>,
    pub token_file: Option<PathBuf>,
    /// The authorities to trust, in place of the system's.
    pub ca_file: Option<PathBuf>,
}

/// Its files are read for each attempt, so that a secret can be changed without a restart.
#[derive(Clone)]
pub struct Receiver {
    name: String,
    pub(crate) protocol: Protocol,
    address: Address,
    token_file: Option<PathBuf>,
    ca_file: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub reason: String,
    /// The receiver objects to the message itself, so sending it again is of no use.
    pub is_final: bool,
    pub retry_after: Option<Duration>,
}

impl Receivers {
    /// Named `notify`, `notify-2` and so on, since their URLs are not to be shown.
    pub fn each(self) -> impl Iterator<Item = Receiver> {
        let Receivers { protocol, addresses, token_file, ca_file } = self;
        let flag = if protocol == Protocol::Notify { "notify" } else { "alertmanager" };
        addresses.into_iter().zip(1..).map(move |(address, number)| Receiver {
            name: if number == 1 { flag.to_owned() } else { format!("{flag}-{number}") },
            protocol,
            address,
            token_file: token_file.clone(),
            ca_file: ca_file.clone(),
        })
    }
}

impl Receiver {
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Reads its URL, token and authorities, and sends nothing.
    pub fn check(&self) -> anyhow::Result<()> {
        self.request().map(drop).with_context(|| format!("cannot send alerts to {}", self.name))
    }

    pub async fn send_test(&self) -> Result<(), Failure> {
        self.send(&[message::test(self.protocol)]).await
    }

    pub(crate) async fn send(&self, bodies: &[String]) -> Result<(), Failure> {
        let passing = |reason| Failure { reason, is_final: false, retry_after: None };
        let body = message::payload(self.protocol, bodies, Time::now());
        let request = self.request().map_err(|error| passing(format!("{error:#}")))?;
        let request =
            request.header(CONTENT_TYPE, "application/json").header("idempotency-key", digest(&body));
        let reply = request.body(body).send().await.map_err(|error| match error.is_timeout() {
            true => passing("it did not answer in time".to_owned()),
            false => passing(anyhow::Error::from(error.without_url()).root_cause().to_string()),
        })?;
        let status = reply.status();
        if status.is_success() {
            return Ok(());
        }
        let objections =
            [StatusCode::BAD_REQUEST, StatusCode::PAYLOAD_TOO_LARGE, StatusCode::UNPROCESSABLE_ENTITY];
        let (is_final, retry_after) = (objections.contains(&status), retry_after(&reply));
        Err(Failure { reason: format!("it answered {status}"), is_final, retry_after })
    }

    fn request(&self) -> anyhow::Result<RequestBuilder> {
        let mut url = match &self.address {
            Address::Given(text) => web_address(text)?,
            Address::File(path) => {
                web_address(&one_word(path)?).with_context(|| path.display().to_string())?
            }
        };
        if self.protocol == Protocol::Alertmanager {
            let prefix = url.path().trim_end_matches('/').trim_end_matches(ALERTS_PATH).to_owned();
            url.set_path(&(prefix + ALERTS_PATH));
        }
        // A redirect could carry a verdict to somewhere else.
        let mut client = Client::builder()
            .user_agent(concat!("kinquest/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .tls_built_in_root_certs(url.scheme() == "https" && self.ca_file.is_none())
            .connect_timeout(CONNECT_WITHIN)
            .timeout(ANSWER_WITHIN);
        if let Some(path) = &self.ca_file {
            let authorities = Certificate::from_pem_bundle(text_in(path)?.as_bytes()).unwrap_or_default();
            ensure!(!authorities.is_empty(), "{} has no certificate in PEM", path.display());
            client = authorities.into_iter().fold(client, reqwest::ClientBuilder::add_root_certificate);
        }
        let request = if is_local(&url) { client.no_proxy() } else { client }.build()?.post(url);
        Ok(match &self.token_file {
            Some(path) => request.bearer_auth(one_word(path)?),
            None => request,
        })
    }
}

pub(crate) fn web_address(text: &str) -> anyhow::Result<Url> {
    let url = Url::parse(text.trim()).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    url.context("expected a URL that begins with http:// or https://")
}

fn is_local(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        name => name == Some(Host::Domain("localhost")),
    }
}

fn text_in(path: &Path) -> anyhow::Result<String> {
    let text = File::open(path).map_err(Into::into).and_then(|file| kinquest_process::read_text(file, 1));
    text.with_context(|| format!("cannot read {}", path.display()))
}

fn one_word(path: &Path) -> anyhow::Result<String> {
    let word = text_in(path)?.trim().to_owned();
    let is_one = !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_graphic());
    ensure!(is_one, "{} should hold one URL or token, and nothing else", path.display());
    Ok(word)
}

/// A number of seconds, or a date.
fn retry_after(reply: &Response) -> Option<Duration> {
    let text = reply.headers().get(RETRY_AFTER)?.to_str().ok()?.trim();
    let until = || Some(Time::from(chrono::DateTime::parse_from_rfc2822(text).ok()?.to_utc()) - Time::now());
    Some(text.parse().ok().map(Duration::from_secs).or_else(until)?.min(LONGEST_HOLD))
}
