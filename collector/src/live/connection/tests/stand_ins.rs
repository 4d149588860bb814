//! An API server and two kinds of proxy, on loopback.

use std::io;
use std::sync::Arc;

use parking_lot::Mutex;
use rustls::client::danger::HandshakeSignatureValid;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{DigitallySignedStruct, DistinguishedName, ServerConfig, SignatureScheme};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

/// The name in the server's certificate.
pub const NAME: &str = "api.test";

pub type Log<T> = Arc<Mutex<Vec<T>>>;

#[derive(Clone, Debug)]
pub struct Call {
    /// The request line and the headers.
    pub head: String,
    pub certificate: Option<Vec<u8>>,
}

pub struct ApiServer {
    pub port: u16,
    /// Its certificate, in PEM.
    pub authority: String,
    pub calls: Log<Call>,
}

pub fn reply(status: &str, headers: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    let length = body.as_ref().len();
    let head = format!("HTTP/1.1 {status}\r\n{headers}content-length: {length}\r\nconnection: close\r\n\r\n");
    [head.as_bytes(), body.as_ref()].concat()
}

async fn listen<F>(serve: impl Fn(TcpStream) -> F + Send + 'static) -> u16
where
    F: Future<Output = io::Result<()>> + Send + 'static,
{
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(serve(stream));
        }
    });
    port
}

async fn head(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<String> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        head.push(stream.read_u8().await?.into());
    }
    Ok(head)
}

impl ApiServer {
    /// `answer` is given each request's head.
    pub async fn start(answer: impl Fn(&str) -> Vec<u8> + Send + Sync + 'static) -> ApiServer {
        let own = rcgen::generate_simple_self_signed([NAME.to_owned()]).unwrap();
        let key = PrivateKeyDer::Pkcs8(own.signing_key.serialize_der().into());
        #[allow(deprecated, reason = "ring is the only provider that is built")]
        let config = ServerConfig::builder().with_client_cert_verifier(Arc::new(AnyClient));
        let acceptor =
            TlsAcceptor::from(Arc::new(config.with_single_cert(vec![own.cert.der().clone()], key).unwrap()));
        let (calls, answer) = (Log::default(), Arc::new(answer));
        let log = calls.clone();
        let port = listen(move |stream| {
            let (acceptor, log, answer) = (acceptor.clone(), log.clone(), answer.clone());
            async move {
                let mut stream = acceptor.accept(stream).await?;
                let certificate = stream.get_ref().1.peer_certificates().map(|chain| chain[0].to_vec());
                let head = head(&mut stream).await?;
                let reply = answer(&head);
                log.lock().push(Call { head, certificate });
                stream.write_all(&reply).await?;
                stream.shutdown().await
            }
        });
        ApiServer { port: port.await, authority: own.cert.pem(), calls }
    }

    pub fn last(&self) -> Call {
        self.calls.lock().last().unwrap().clone()
    }
}

/// Go reads certificates of any version, which rustls' own verifier does not.
#[derive(Debug)]
struct AnyClient;

type Signed = Result<HandshakeSignatureValid, rustls::Error>;

impl ClientCertVerifier for AnyClient {
    fn client_auth_mandatory(&self) -> bool {
        false
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: UnixTime,
    ) -> Result<ClientCertVerified, rustls::Error> {
        Ok(ClientCertVerified::assertion())
    }

    fn verify_tls12_signature(&self, _: &[u8], _: &CertificateDer, _: &DigitallySignedStruct) -> Signed {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(&self, _: &[u8], _: &CertificateDer, _: &DigitallySignedStruct) -> Signed {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        vec![SignatureScheme::ECDSA_NISTP256_SHA256, SignatureScheme::ECDSA_NISTP384_SHA384]
    }
}

/// A proxy that leads to the server at `port`, wherever it is asked to go. The log has what it was asked.
pub async fn proxy(port: u16) -> (u16, Log<String>) {
    let asked = Log::default();
    let log = asked.clone();
    let own = listen(move |mut client| {
        let log = log.clone();
        async move {
            let mut first = [0];
            client.peek(&mut first).await?;
            let (request, granted) = match first {
                [5] => (socks(&mut client).await?, &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0][..]),
                _ => (head(&mut client).await?, &b"HTTP/1.1 200 OK\r\n\r\n"[..]),
            };
            log.lock().push(request);
            client.write_all(granted).await?;
            copy_bidirectional(&mut client, &mut TcpStream::connect(("127.0.0.1", port)).await?)
                .await
                .map(drop)
        }
    });
    (own.await, asked)
}

/// RFC 1928 and 1929, as far as a request for a host name. Gives `[USER:PASSWORD@]HOST`.
async fn socks(client: &mut TcpStream) -> io::Result<String> {
    async fn counted(client: &mut TcpStream, skipped: usize) -> io::Result<String> {
        client.read_exact(&mut vec![0; skipped]).await?;
        let mut bytes = vec![0; client.read_u8().await?.into()];
        client.read_exact(&mut bytes).await?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
    let mut user = String::new();
    let has_password = counted(client, 1).await?.contains('\x02');
    client.write_all(&[5, if has_password { 2 } else { 0 }]).await?;
    if has_password {
        user = format!("{}:{}@", counted(client, 1).await?, counted(client, 0).await?);
        client.write_all(&[1, 0]).await?;
    }
    let host = counted(client, 4).await?;
    client.read_u16().await.map(|_| user + &host)
}
