//! The S3 client: its settings, and its failures in plain words.

use std::error::Error;
use std::time::Duration;

use http::{Method, Request, StatusCode};
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequestBody, ReqwestConnector,
};
use object_store::path::Path;
use object_store::signer::Signer;
use object_store::{ClientConfigKey, ClientOptions, ObjectStoreExt, RetryConfig};
use url::{Host, Url};

use crate::error::{Result, invalid};

pub const SCHEME: &str = "s3://";

/// The client would otherwise ask the instance metadata service whenever it finds no other credentials.
const INSTANCE_ROLE: &str = "KINQUEST_S3_INSTANCE_ROLE";

/// Environment variables.
pub type Settings = [(String, String)];

#[derive(Debug)]
pub struct Bucket {
    pub objects: AmazonS3,
    /// With the same settings; `None` where requests are not signed.
    http: Option<HttpClient>,
}

impl Bucket {
    /// The library sends even one deletion as a bulk request, which Google Cloud Storage and others lack.
    pub async fn delete(&self, path: &Path) -> std::result::Result<(), Box<dyn Error + Send + Sync>> {
        let Some(http) = &self.http else { return Ok(self.objects.delete(path).await?) };
        let url = self.objects.signed_url(Method::DELETE, path, Duration::from_secs(15 * 60)).await?;
        let reply = http.execute(Request::delete(url.as_str()).body(HttpRequestBody::empty())?).await?;
        match reply.status() {
            // Amazon answers 204 for a file that has gone already, and Google 404.
            status if status.is_success() || status == StatusCode::NOT_FOUND => Ok(()),
            status => {
                let body = reply.into_body().bytes().await?;
                let code =
                    code_in(&String::from_utf8_lossy(&body)).map(|code| format!(" <Code>{code}</Code>"));
                Err(format!("the server answered {status}{}", code.unwrap_or_default()).into())
            }
        }
    }
}

pub fn client(bucket: &str, settings: &Settings) -> Result<Bucket> {
    let retry =
        RetryConfig { max_retries: 4, retry_timeout: Duration::from_secs(60), ..RetryConfig::default() };
    let mut builder = AmazonS3Builder::new().with_retry(retry);
    let mut options = ClientOptions::new().with_config(ClientConfigKey::Timeout, "2m");
    for (name, value) in settings.iter().filter(|(name, value)| name.starts_with("AWS_") && !value.is_empty())
    {
        match name.to_ascii_lowercase().parse() {
            Ok(Key::Client(key)) => options = options.with_config(key, value),
            Ok(key) => builder = builder.with_config(key, value),
            Err(_) => {}
        }
    }
    let has = |key: Key| builder.get_config_value(&key).is_some();
    let is_on = |key: Key| builder.get_config_value(&key).is_some_and(|value| value == "true");
    let has_credentials = has(Key::AccessKeyId)
        || has(Key::SecretAccessKey)
        || (has(Key::WebIdentityTokenFile) && has(Key::RoleArn))
        || (has(Key::ContainerCredentialsFullUri) && has(Key::ContainerAuthorizationTokenFile))
        || has(Key::ContainerCredentialsRelativeUri)
        || is_on(Key::SkipSignature)
        || settings.iter().any(|(name, value)| name == INSTANCE_ROLE && value == "true");
    if !has_credentials {
        return Err(invalid(format!("there are no credentials for {SCHEME}{bucket}"))
            .hint("set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or give the pod a role")
            .hint(format!("to use an EC2 instance's own role, set {INSTANCE_ROLE}=true")));
    }
    // Signing would ask for credentials that such a client has no source of. The library takes "1" and "yes" too.
    let is_signed = builder.get_config_value(&Key::SkipSignature).is_none_or(|value| value == "false");
    let allows_http =
        options.get_config_value(&ClientConfigKey::AllowHttp).is_some_and(|value| value == "true");
    if let Some(endpoint) =
        builder.get_config_value(&Key::S3Endpoint).or(builder.get_config_value(&Key::Endpoint))
    {
        let url = Url::parse(&endpoint).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let url = url.ok_or_else(|| invalid("AWS_ENDPOINT_URL is not an http:// or https:// address"))?;
        if url.scheme() == "http" && !allows_http && !is_loopback(&url) {
            return Err(invalid("AWS_ENDPOINT_URL is plain HTTP, which would send the record unencrypted")
                .hint("use https://, or set AWS_ALLOW_HTTP=true"));
        }
        options = options.with_allow_http(url.scheme() == "http");
    }
    let bad = |error| invalid(format!("bad S3 settings: {error}"));
    let http = is_signed.then(|| ReqwestConnector::default().connect(&options)).transpose().map_err(bad)?;
    Ok(Bucket {
        objects: builder.with_client_options(options).with_bucket_name(bucket).build().map_err(bad)?,
        http,
    })
}

/// The rest of the server's reply can echo the request's signature.
fn code_in(reply: &str) -> Option<&str> {
    Some(reply.split_once("<Code>")?.1.split_once("</Code>")?.0)
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// What went wrong, and what to check.
pub fn diagnose(error: &(dyn Error + 'static)) -> (String, &'static str) {
    let causes: Vec<_> = std::iter::successors(Some(error), |&error| error.source()).collect();
    let (whole, root) = (error.to_string(), causes.last().map(ToString::to_string).unwrap_or_default());
    let transport = causes.iter().find_map(|cause| cause.downcast_ref::<HttpError>()).map(HttpError::kind);
    match (code_in(&whole), transport) {
        (Some("NoSuchBucket"), _) => ("there is no such bucket".into(), "create the bucket first"),
        (
            Some(code @ ("InvalidAccessKeyId" | "SignatureDoesNotMatch" | "ExpiredToken" | "InvalidToken")),
            _,
        ) => (
            format!("the credentials were refused ({code})"),
            "check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_REGION",
        ),
        (Some("AccessDenied"), _) => (
            "the credentials do not allow it (AccessDenied)".into(),
            "reading needs s3:ListBucket and s3:GetObject; writing also needs s3:PutObject and s3:DeleteObject",
        ),
        (Some(code), _) => (format!("the server answered {code}"), "check AWS_ENDPOINT_URL and AWS_REGION"),
        (None, Some(HttpErrorKind::Connect)) => {
            (format!("the server is unreachable ({root})"), "check AWS_ENDPOINT_URL and the network")
        }
        (None, Some(_)) => (format!("the connection was interrupted ({root})"), "try again"),
        (None, None) => (root, "check AWS_ENDPOINT_URL and AWS_REGION"),
    }
}
