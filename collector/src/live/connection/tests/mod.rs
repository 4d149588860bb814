//! Kubeconfigs that kubectl accepts, and replies that real servers send.

mod stand_ins;

use std::io::Write;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::write::GzEncoder;
use serde_json::{Value, json};
use tempfile::TempDir;

use self::stand_ins::{ApiServer, NAME, proxy, reply};
use super::*;
use crate::live::api::JSON;

struct Setup {
    server: ApiServer,
    folder: TempDir,
}

impl Setup {
    async fn answering(answer: impl Fn(&str) -> Vec<u8> + Send + Sync + 'static) -> Setup {
        Setup { server: ApiServer::start(answer).await, folder: tempfile::tempdir().unwrap() }
    }

    /// Its server refuses the token `t1` at `/strict`, and takes all else.
    async fn new() -> Setup {
        let is_refused = |head: &str| head.contains("/strict") && head.contains("Bearer t1");
        Setup::answering(move |head| reply(if is_refused(head) { "401 No" } else { "200 OK" }, "", "{}"))
            .await
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) -> PathBuf {
        let path = self.folder.path().join(name);
        std::fs::write(&path, text).unwrap();
        path
    }

    /// `cluster` adds to the settings that reach the server.
    fn target(&self, cluster: Value, user: Value) -> Target {
        let mut whole = json!({
            "server": format!("https://127.0.0.1:{}", self.server.port),
            "tls-server-name": NAME,
            "certificate-authority-data": BASE64_STANDARD.encode(&self.server.authority),
        });
        cluster.as_object().into_iter().flatten().for_each(|(key, value)| whole[key] = value.clone());
        let kubeconfig = json!({
            "current-context": "c",
            "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
            "clusters": [{"name": "c", "cluster": whole}],
            "users": [{"name": "u", "user": user}],
        });
        Target { kubeconfig: Some(self.write("kubeconfig", kubeconfig.to_string())), context: None }
    }

    async fn open(&self, cluster: Value, user: Value) -> Arc<Connection> {
        Connection::open(&self.target(cluster, user)).await.unwrap()
    }

    /// A user whose plugin prints this status, with `RUN` in it replaced by the number of the run.
    fn plugin(&self, status: Value) -> Value {
        let answer = json!({"kind": "ExecCredential", "status": status});
        let script = r#"echo "$KUBERNETES_EXEC_INFO" >> "$RUNS"; sed "s/RUN/$(grep -c . "$RUNS")/" "$0""#;
        json!({"exec": {
            "apiVersion": "client.authentication.k8s.io/v1",
            "command": "sh",
            "args": ["-c", script, self.write("answer", answer.to_string())],
            "env": [{"name": "RUNS", "value": self.write("runs", "")}],
            "interactiveMode": "Never",
            "provideClusterInfo": true,
        }})
    }

    /// What each run of the plugin was told.
    fn runs(&self) -> Vec<Value> {
        let runs = std::fs::read_to_string(self.folder.path().join("runs")).unwrap();
        runs.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    fn assert_sent(&self, line: &str) {
        let head = self.server.last().head;
        assert!(head.contains(&format!("{line}\r\n")), "{head}");
    }
}

async fn fetch(connection: &Connection, path: &str) -> Result<Vec<u8>, Failure> {
    read_all(connection.get(path, JSON).await?).await
}

async fn rest() {
    tokio::time::pause();
    tokio::time::advance(plugin::REST.max(REFRESH_INTERVAL)).await;
    tokio::time::resume();
}

/// An X.509 v1 certificate in DER and in PEM, and its key. Version 1 is what leaves its version out.
fn version_1() -> (Vec<u8>, String, String) {
    let key = rcgen::KeyPair::generate().unwrap();
    let mut parameters = rcgen::CertificateParams::default();
    parameters
        .distinguished_name
        .push(rcgen::DnType::CommonName, "a name long enough for lengths to take two bytes");
    let mut der = parameters.self_signed(&key).unwrap().der().to_vec();
    assert_eq!(der.drain(8..13).as_slice(), [0xa0, 3, 2, 1, 2]);
    for length in [2..4, 6..8] {
        let shorter = u16::from_be_bytes(der[length.clone()].try_into().unwrap()) - 5;
        der[length].copy_from_slice(&shorter.to_be_bytes());
    }
    let pem =
        format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", BASE64_STANDARD.encode(&der));
    (der, pem, key.serialize_pem())
}

#[tokio::test]
async fn a_version_1_client_certificate_is_presented_from_a_file_inline_or_from_a_plugin() {
    let (setup, (der, pem, key)) = (Setup::new().await, version_1());
    // `openssl ecparam -genkey` puts this before the key.
    let key = format!("-----BEGIN EC PARAMETERS-----\nBggqhkjOPQMBBw==\n-----END EC PARAMETERS-----\n{key}");
    for user in [
        json!({"client-certificate": setup.write("crt", &pem), "client-key": setup.write("key", &key)}),
        json!({"client-certificate-data": BASE64_STANDARD.encode(&pem), "client-key-data": BASE64_STANDARD.encode(&key)}),
        setup.plugin(json!({"clientCertificateData": pem, "clientKeyData": key})),
    ] {
        fetch(&*setup.open(json!({}), user).await, "/api").await.unwrap();
        assert_eq!(setup.server.last().certificate.as_ref(), Some(&der));
    }
}

#[tokio::test]
async fn a_server_whose_certificate_is_for_another_name_is_sent_nothing() {
    let setup = Setup::new().await;
    let connection = setup.open(json!({"tls-server-name": "other.test"}), json!({"token": "t"})).await;
    assert!(
        matches!(fetch(&connection, "/api").await, Err(Failure::Transport(why)) if why.contains("certificate"))
    );
    assert!(setup.server.calls.lock().is_empty());
}

#[tokio::test]
async fn a_token_file_may_end_in_a_newline_and_is_followed_when_it_changes() {
    let setup = Setup::new().await;
    let connection =
        setup.open(json!({}), json!({"tokenFile": setup.write("token", "first\n"), "as": "dana"})).await;
    for (written, sent) in [("first\n", "first"), ("second\r\n", "second"), ("", "second")] {
        setup.write("token", written);
        fetch(&connection, "/api").await.unwrap();
        setup.assert_sent(&format!("authorization: Bearer {sent}"));
        setup.assert_sent("impersonate-user: dana");
    }
}

#[tokio::test]
async fn a_kubeconfig_that_is_renewed_reaches_a_client_that_was_handed_out_before() {
    let setup = Setup::new().await;
    let connection = setup.open(json!({}), json!({"token": "old"})).await;
    let client = connection.client();
    setup.target(json!({}), json!({"token": "new"}));
    rest().await;
    connection.refresh().await;
    client.request_text(http::Request::get("/api").body(Vec::new()).unwrap()).await.unwrap();
    setup.assert_sent("authorization: Bearer new");
}

#[tokio::test]
async fn the_kubeconfigs_proxy_is_used_with_its_password_and_resolves_the_name() {
    let setup = Setup::new().await;
    let (port, asked) = proxy(setup.server.port).await;
    for (url, expected) in [
        ("socks5://", "localhost"),
        ("socks5://me:p%40ss@", "me:p@ss@localhost"),
        ("http://", "CONNECT localhost:"),
        ("http://me:p%40ss@", "Basic bWU6cEBzcw=="),
    ] {
        let server = format!("https://localhost:{}", setup.server.port);
        let cluster = json!({"server": server, "proxy-url": format!("{url}127.0.0.1:{port}")});
        fetch(&*setup.open(cluster, json!({})).await, "/api").await.unwrap();
        let asked = asked.lock().pop().unwrap();
        assert!(asked.contains(expected), "{url}: {asked}");
    }
}

#[tokio::test]
async fn a_plugin_is_run_once_until_its_token_is_refused() {
    let setup = Setup::new().await;
    // Less than the minute before which the kube library asks again for every request.
    let expiry = kinquest_model::Time::now() + Duration::from_secs(55);
    let target =
        setup.target(json!({}), setup.plugin(json!({"token": "tRUN", "expirationTimestamp": expiry})));
    Connection::open(&target).await.unwrap();
    let connection = Connection::open(&target).await.unwrap();
    rest().await;
    connection.refresh().await;
    for path in ["/api", "/api?watch=true"] {
        fetch(&connection, path).await.unwrap();
        setup.assert_sent("authorization: Bearer t1");
    }
    let [told] = &setup.runs()[..] else { panic!("{:?}", setup.runs()) };
    assert_eq!(told["apiVersion"], "client.authentication.k8s.io/v1");
    assert_eq!(
        (&told["spec"]["interactive"], &told["spec"]["cluster"]["tls-server-name"]),
        (&json!(false), &json!(NAME))
    );

    assert_eq!(fetch(&connection, "/strict").await.unwrap_err().code(), Some(401));
    futures::future::try_join_all((0..5).map(|_| fetch(&connection, "/strict"))).await.unwrap();
    assert_eq!(setup.runs().len(), 2);
}

#[tokio::test]
async fn a_plugins_token_is_renewed_once_it_has_expired() {
    let setup = Setup::new().await;
    let user = setup.plugin(json!({"token": "tRUN", "expirationTimestamp": "2020-01-01T00:00:00Z"}));
    let connection = setup.open(json!({}), user).await;
    rest().await;
    fetch(&connection, "/api").await.unwrap();
    setup.assert_sent("authorization: Bearer t2");
}

#[tokio::test]
async fn credentials_that_cannot_be_used_are_named_and_never_quoted() {
    let setup = Setup::new().await;
    let shell = |script: &str| json!({"exec": {"command": "sh", "args": ["-c", script]}});
    for (cluster, user, expected) in [
        (json!({}), shell("echo hunter2; exit 3"), "failed (exit status: 3)"),
        (json!({}), shell("echo hunter2"), "printed no ExecCredential"),
        (json!({}), shell("yes hunter2"), "the credential plugin \"sh\" failed"),
        (json!({}), json!({"exec": {"command": "/absent", "installHint": "Install it."}}), "Install it."),
        (json!({}), json!({"tokenFile": setup.write("token", "hunter2\nhunter2")}), "not one line"),
        (json!({}), json!({"client-key": setup.write("key", "hunter2")}), "only one of"),
        (json!({"proxy-url": "ftp://me:hunter2@127.0.0.1:1"}), json!({}), "socks5://"),
    ] {
        let error = Connection::open(&setup.target(cluster, user)).await.err().unwrap().to_string();
        assert!(error.contains(expected) && !error.contains("hunter2"), "{error}");
    }
}

#[tokio::test]
async fn priority_and_fairness_names_its_pause_in_a_header() {
    let headers = "retry-after: 8\r\ncontent-type: text/plain; charset=utf-8\r\n";
    let setup =
        Setup::answering(|_| reply("429 Busy", headers, "Too many requests, please try again later.\n"))
            .await;
    let failure = fetch(&*setup.open(json!({}), json!({})).await, "/api").await.unwrap_err();
    assert!(failure.is_busy() && failure.backoff(1) == Duration::from_secs(8), "{failure:?}");
}

#[tokio::test]
async fn a_list_is_fetched_with_gzip_and_one_that_is_cut_short_fails() {
    let list: String =
        (0..100_000u64).map(|number| format!("{:x},", number.wrapping_mul(0x9e37_79b9))).collect();
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(list.as_bytes()).unwrap();
    let packed = encoder.finish().unwrap();
    let setup = Setup::answering(move |head| match head.contains("accept-encoding: gzip") {
        true if head.contains("/cut") => {
            reply("200 OK", "content-encoding: gzip\r\n", &packed[..packed.len() - 4])
        }
        true => reply("200 OK", "content-encoding: gzip\r\n", &packed),
        false => reply("200 OK", "", "plain"),
    });
    let setup = setup.await;
    let connection = setup.open(json!({}), json!({})).await;
    assert!(fetch(&connection, "/pods").await.unwrap() == list.as_bytes());
    assert_eq!(fetch(&connection, "/cut").await.err(), Some(Failure::Unreadable));
    assert_eq!(fetch(&connection, "/pods?watch=true").await.unwrap(), b"plain");
    let declining = setup.open(json!({"disable-compression": true}), json!({})).await;
    assert_eq!(fetch(&declining, "/pods").await.unwrap(), b"plain");
}
