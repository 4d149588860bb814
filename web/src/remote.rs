//! The client behind `--server`.

use std::error::Error;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use http::{HeaderMap, StatusCode};
use kinquest_evidence::ExportQuestion;
use kinquest_model::answer::{
    Blame, Check, Diffs, ErrorKind, Impact, Restore, Search, Shown, Status, Stuck, Timeline, Tree, Verdict,
};
use kinquest_model::question::{
    BlameQuestion, DiffQuestion, ImpactQuestion, ObjectQuestion, RestoreQuestion, SearchQuestion,
    SurveyQuestion, TimelineQuestion,
};
use kinquest_model::{AnswerError, Answers, Asker};
use reqwest::{Client, RequestBuilder};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::runtime::{Builder, Runtime};
use url::{Host, Url};

use crate::access::read_token;
use crate::api::{PREFIX, ROWS_HEADER, TRUNCATED_HEADER};
use crate::{Exporter, Sql, SqlOutcome, SqlQuestion, SqlReference};

const TOKEN_VARIABLE: &str = "KINQUEST_TOKEN";
const CONNECT_WITHIN: Duration = Duration::from_secs(15);
const ANSWER_WITHIN: Duration = Duration::from_secs(600);
/// How often a request looks whether its [`Asker`] has left.
const GLANCE: Duration = Duration::from_millis(50);
const LARGEST_REPLY: u64 = 256 << 20;

#[derive(Clone, Debug, Default)]
pub struct RemoteOptions {
    /// Without one, the token is `KINQUEST_TOKEN`, if that is set.
    pub token_file: Option<PathBuf>,
    /// PEM certificates to trust instead of the system's.
    pub ca_file: Option<PathBuf>,
}

/// A server's answers. It blocks, so make it and call it outside async code.
pub struct Remote {
    client: Client,
    /// With a thread of its own, which closes the connection of a request that is dropped.
    runtime: Runtime,
    /// Without a trailing slash.
    base: String,
    token: Option<String>,
    exposes_token: bool,
}

impl Remote {
    /// Sends nothing yet. A `url` without a scheme is taken as `http://`.
    pub fn connect(url: &str, options: &RemoteOptions) -> Result<Remote, AnswerError> {
        let url = server_url(url)?;
        let token = match &options.token_file {
            Some(path) => Some(read_token(path).map_err(invalid)?),
            None => std::env::var(TOKEN_VARIABLE).ok().map(|token| token.trim().to_owned()),
        };
        let token = token.filter(|token| !token.is_empty());
        if token.as_ref().is_some_and(|token| !token.bytes().all(|byte| byte.is_ascii_graphic())) {
            return Err(invalid(format!("{TOKEN_VARIABLE} should hold one token and nothing else")));
        }

        // A redirect could carry a question, which names objects, to somewhere else.
        let mut client = Client::builder()
            .user_agent(concat!("kinquest/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .tls_built_in_root_certs(url.scheme() == "https" && options.ca_file.is_none())
            .connect_timeout(CONNECT_WITHIN)
            .timeout(ANSWER_WITHIN);
        for authority in options.ca_file.as_deref().map(authorities).transpose()?.unwrap_or_default() {
            client = client.add_root_certificate(authority);
        }
        if is_loopback(&url) {
            client = client.no_proxy();
        }
        let exposes_token = token.is_some() && url.scheme() == "http" && !is_loopback(&url);
        let client =
            client.build().map_err(|error| failed(format!("cannot set up HTTP: {}", cause(&error))))?;
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let runtime = runtime.map_err(|error| failed(format!("cannot set up HTTP: {error}")))?;
        Ok(Remote {
            client,
            runtime,
            base: url.as_str().trim_end_matches('/').to_owned(),
            token,
            exposes_token,
        })
    }

    /// Whether the token would cross a network unencrypted.
    pub fn exposes_token(&self) -> bool {
        self.exposes_token
    }

    fn get(&self, route: &str, question: &impl Serialize) -> RequestBuilder {
        self.client.get(format!("{}{PREFIX}/{route}", self.base)).query(question)
    }

    fn ask<A: DeserializeOwned>(&self, route: &str, question: &impl Serialize) -> Result<A, AnswerError> {
        let (_, body) = self.send(self.get(route, question))?;
        serde_json::from_slice(&body).map_err(|error| self.not_understood(&error.to_string()))
    }

    /// Hangs up if the question is abandoned, so that the server stops too.
    fn send(&self, request: RequestBuilder) -> Result<(HeaderMap, Vec<u8>), AnswerError> {
        self.runtime.block_on(async {
            let mut reply = std::pin::pin!(self.exchange(request));
            while !Asker::current().is_some_and(|asker| asker.has_left()) {
                if let Ok(reply) = tokio::time::timeout(GLANCE, &mut reply).await {
                    return reply;
                }
            }
            Err(failed("the question was abandoned".into()))
        })
    }

    /// Reads a reply to its end first, so that a broken connection never leaves half a result behind.
    async fn exchange(&self, request: RequestBuilder) -> Result<(HeaderMap, Vec<u8>), AnswerError> {
        let request = self.token.iter().fold(request, RequestBuilder::bearer_auth);
        let mut reply = request.send().await.map_err(|error| self.unreachable(&error))?;
        let (status, headers) = (reply.status(), reply.headers().clone());
        let mut body = Vec::new();
        while let Some(piece) = reply.chunk().await.map_err(|error| self.unreachable(&error))? {
            body.extend_from_slice(&piece);
            if body.len() as u64 > LARGEST_REPLY {
                let message = format!("the reply is larger than {} MiB", LARGEST_REPLY >> 20);
                return Err(failed(message).hint("ask for less, with a limit or a time range"));
            }
        }
        if status.is_success() {
            return Ok((headers, body));
        }
        let error: AnswerError =
            serde_json::from_slice(&body).map_err(|_| self.not_understood(&status.to_string()))?;
        Err(match status {
            StatusCode::UNAUTHORIZED => {
                error.hint(format!("put a token that it accepts in {TOKEN_VARIABLE}"))
            }
            _ => error,
        })
    }

    fn unreachable(&self, error: &dyn Error) -> AnswerError {
        let cause = cause(error);
        let advice = match cause.contains("certificate") {
            true => "give the certificate's authority with --server-ca-file, and use a name that it covers",
            false => "check the scheme and port, and that `kinquest serve` or the port-forward still runs",
        };
        failed(format!("no answer from {}: {cause}", self.base)).hint(advice)
    }

    fn not_understood(&self, detail: &str) -> AnswerError {
        failed(format!("{} did not answer as kinquest does ({detail})", self.base))
            .hint(
                "--server takes the address of `serve` or `collect --serve`, not the health and metrics port",
            )
            .hint("if it is that address, compare the two versions of kinquest")
    }
}

impl Answers for Remote {
    fn why(&self, question: &ObjectQuestion) -> Result<Verdict, AnswerError> {
        self.ask("why", question)
    }
    fn show(&self, question: &ObjectQuestion) -> Result<Shown, AnswerError> {
        self.ask("show", question)
    }
    fn tree(&self, question: &ObjectQuestion) -> Result<Tree, AnswerError> {
        self.ask("tree", question)
    }
    fn diff(&self, question: &DiffQuestion) -> Result<Diffs, AnswerError> {
        let diffs: Diffs = self.ask("diff", question)?;
        if question.field.is_some() && diffs.field.is_none() {
            return Err(failed(format!("{} is too old for --field", self.base)).hint("upgrade the server"));
        }
        Ok(diffs)
    }
    fn blame(&self, question: &BlameQuestion) -> Result<Blame, AnswerError> {
        self.ask("blame", question)
    }
    fn impact(&self, question: &ImpactQuestion) -> Result<Impact, AnswerError> {
        self.ask("impact", question)
    }

    fn restore(&self, question: &RestoreQuestion) -> Result<Restore, AnswerError> {
        self.ask("restore", question)
    }

    fn timeline(&self, question: &TimelineQuestion) -> Result<Timeline, AnswerError> {
        self.ask("timeline", question)
    }
    fn stuck(&self, question: &SurveyQuestion) -> Result<Stuck, AnswerError> {
        self.ask("stuck", question)
    }
    fn check(&self, question: &SurveyQuestion) -> Result<Check, AnswerError> {
        self.ask("check", question)
    }
    fn search(&self, question: &SearchQuestion) -> Result<Search, AnswerError> {
        self.ask("search", question)
    }
    fn status(&self) -> Result<Status, AnswerError> {
        self.ask("status", &())
    }
}

impl Sql for Remote {
    fn query(&self, question: &SqlQuestion, out: &mut dyn Write) -> Result<SqlOutcome, AnswerError> {
        let (headers, body) =
            self.send(self.client.post(format!("{}{PREFIX}/sql", self.base)).json(question))?;
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
        let rows = header(ROWS_HEADER).and_then(|rows| rows.parse().ok());
        let rows = rows.ok_or_else(|| self.not_understood("no count of rows"))?;
        deliver(&body, out)?;
        Ok(SqlOutcome { rows, truncated: header(TRUNCATED_HEADER) == Some("true") })
    }

    fn reference(&self) -> Result<SqlReference, AnswerError> {
        self.ask("sql/reference", &())
    }
}

impl Exporter for Remote {
    fn export(&self, question: &ExportQuestion, out: &mut dyn Write) -> Result<(), AnswerError> {
        let (_, body) = self.send(self.get("export", question))?;
        if !body.starts_with(&[0x1f, 0x8b]) {
            return Err(self.not_understood("the reply is no gzip file"));
        }
        deliver(&body, out)
    }
}

/// A reader that has stopped reading, as `head` does, is no error.
fn deliver(body: &[u8], out: &mut dyn Write) -> Result<(), AnswerError> {
    match out.write_all(body) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(failed(format!("cannot write the result: {error}")))
        }
        _ => Ok(()),
    }
}

fn server_url(text: &str) -> Result<Url, AnswerError> {
    let whole = if text.contains("://") { text.to_owned() } else { format!("http://{text}") };
    let is_plain = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && (url.username(), url.password(), url.query(), url.fragment()) == ("", None, None, None)
    };
    // The text is not quoted, because it may hold a password.
    Url::parse(&whole).ok().filter(is_plain).ok_or_else(|| {
        invalid("--server takes an address such as http://127.0.0.1:8642, with no query or password".into())
            .hint(format!("a token goes in {TOKEN_VARIABLE}"))
    })
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        name => name == Some(Host::Domain("localhost")),
    }
}

fn authorities(path: &Path) -> Result<Vec<reqwest::Certificate>, AnswerError> {
    let pem =
        std::fs::read(path).map_err(|error| invalid(format!("cannot read {}: {error}", path.display())))?;
    let found = reqwest::Certificate::from_pem_bundle(&pem).ok().filter(|found| !found.is_empty());
    found.ok_or_else(|| invalid(format!("{} holds no PEM certificate", path.display())))
}

/// The innermost error, which is the one that says what happened.
fn cause(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), cause)
}

fn invalid(message: String) -> AnswerError {
    AnswerError::new(ErrorKind::Invalid, message)
}

fn failed(message: String) -> AnswerError {
    AnswerError::new(ErrorKind::Failed, message)
}
