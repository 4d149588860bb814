//! A mutating webhook on loopback, which the API server really calls.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Json;
use base64::prelude::*;
use kinquest_testkit::{Authority, Client, Namespace, Object, objects};
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::server::TlsStream;

pub const WEBHOOK: &str = "inject.example.com";

struct Tls(TcpListener, TlsAcceptor);

impl axum::serve::Listener for Tls {
    type Io = TlsStream<TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        loop {
            let (stream, peer) = self.0.accept().await.unwrap();
            if let Ok(stream) = self.1.accept(stream).await {
                return (stream, peer);
            }
        }
    }

    fn local_addr(&self) -> std::io::Result<SocketAddr> {
        self.0.local_addr()
    }
}

/// Applies one JSON Patch to each Deployment that is created in a namespace, for as long as the runtime lives.
pub fn mutate_deployments(admin: &Client, namespace: &Namespace, patch: Value) -> Runtime {
    let (authority, runtime) = (Authority::new(), Runtime::new().unwrap());
    let issued = authority.issue("mutator");
    let certificate = CertificateDer::from_pem_file(&issued.certificate).unwrap();
    let key = PrivateKeyDer::from_pem_file(&issued.key).unwrap();
    #[allow(deprecated, reason = "the product uses ring too")]
    let provider = tokio_rustls::rustls::crypto::ring::default_provider();
    let config =
        ServerConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions().unwrap();
    let config = config.with_no_client_auth().with_single_cert(vec![certificate], key).unwrap();
    let socket = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("https://{}/", socket.local_addr().unwrap());

    let patch = BASE64_STANDARD.encode(patch.to_string());
    let review = async move |Json(review): Json<Value>| {
        let response = json!({"uid": review["request"]["uid"], "allowed": true, "patchType": "JSONPatch", "patch": patch});
        Json(json!({"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response}))
    };
    let routes = axum::Router::new().fallback(review);
    runtime.spawn(axum::serve(Tls(socket, Arc::new(config).into()), routes).into_future());

    let webhook = json!({
        "name": WEBHOOK, "admissionReviewVersions": ["v1"], "sideEffects": "None", "timeoutSeconds": 30,
        "clientConfig": {"url": url, "caBundle": BASE64_STANDARD.encode(authority.pem())},
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace.name}},
        "rules": [{"operations": ["CREATE"], "apiGroups": ["apps"], "apiVersions": ["v1"], "resources": ["deployments"]}],
    });
    let kind = "MutatingWebhookConfiguration";
    admin.create(
        &objects::object("admissionregistration.k8s.io/v1", kind, &namespace.name)
            .with(json!({"webhooks": [webhook]})),
    );
    runtime
}
