//! A real S3 service on loopback, and a relay in front of it that can cut an upload short.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use kinquest_testkit::{Kinquest, Process, free_port, tools};
use serde_json::json;

pub const BUCKET: &str = "history";
const KEY: (&str, &str) = ("archiver", "made-up-for-this-test");

pub struct Seaweed {
    pub address: String,
    _process: Process,
    _home: Kinquest,
}

impl Seaweed {
    pub fn shared() -> &'static Seaweed {
        static SHARED: LazyLock<Seaweed> = LazyLock::new(Seaweed::start);
        &SHARED
    }

    fn start() -> Seaweed {
        let home = Kinquest::new();
        let credentials = json!([{"accessKey": KEY.0, "secretKey": KEY.1}]);
        let identity =
            json!({"name": KEY.0, "credentials": credentials, "actions": ["Admin", "Read", "Write", "List"]});
        home.write("s3.json", json!({"identities": [identity]}).to_string());
        let mut command = home.program(tools::weed());
        command.args(["server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]);
        command.args(["-master.volumeSizeLimitMB=64", "-volume.max=32", "-volume.minFreeSpace=0"]);
        command.args(["-s3", "-s3.config=s3.json", "-s3.port.iceberg=0"]);
        let [_, _, filer, s3] = ["master", "volume", "filer", "s3"].map(|part| {
            let port = free_port();
            command.args([format!("-{part}.port={port}"), format!("-{part}.port.grpc={}", free_port())]);
            format!("127.0.0.1:{port}")
        });
        command
            .args(["filer", "s3"].map(|part| format!("-{part}.localSocket={}", home.path(part).display())));
        let mut process = Process::spawn(command, home.path("weed.log"));
        // A bucket is a folder of the filer, which takes a write only once it has a volume.
        let client = kinquest_testkit::http();
        let write =
            || client.put(format!("http://{filer}/buckets/{BUCKET}/ready")).body(vec![0; 4096]).send();
        process.until("a bucket", || write().is_ok_and(|reply| reply.status().is_success()));
        process.until("the S3 port", || client.get(format!("http://{s3}/")).send().is_ok());
        Seaweed { address: s3, _process: process, _home: home }
    }
}

/// The runner's environment is otherwise empty, so these are the only S3 settings.
pub fn client(kinquest: &Kinquest, address: &str) -> Kinquest {
    let kinquest = kinquest.clone().with_env("AWS_ENDPOINT_URL", format!("http://{address}"));
    kinquest.with_env("AWS_ACCESS_KEY_ID", KEY.0).with_env("AWS_SECRET_ACCESS_KEY", KEY.1)
}

pub struct Relay {
    pub address: String,
    /// How many more bytes it passes toward the server before it drops every connection.
    pub allowance: Arc<AtomicUsize>,
}

impl Relay {
    pub fn to(server: &'static str, allowance: usize) -> Relay {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay = Relay {
            address: listener.local_addr().unwrap().to_string(),
            allowance: Arc::new(allowance.into()),
        };
        let allowance = relay.allowance.clone();
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let allowance = allowance.clone();
                std::thread::spawn(move || pass(&client, &TcpStream::connect(server)?, &allowance));
            }
        });
        relay
    }
}

fn pass(mut client: &TcpStream, mut server: &TcpStream, allowance: &AtomicUsize) -> io::Result<()> {
    std::thread::scope(|scope| {
        scope.spawn(move || io::copy(&mut server, &mut client).and(client.shutdown(Shutdown::Both)));
        let mut piece = [0; 1024];
        while let Ok(count @ 1..) = client.read(&mut piece) {
            let spend = |left: usize| Some(left.saturating_sub(count));
            let is_allowed =
                allowance.fetch_update(Ordering::SeqCst, Ordering::SeqCst, spend).unwrap() >= count;
            // Google Cloud Storage has no bulk delete.
            let is_bulk = piece.starts_with(b"POST ") && piece[..count].windows(7).any(|it| it == b"?delete");
            if !is_allowed || is_bulk || server.write_all(&piece[..count]).is_err() {
                break;
            }
        }
        server.shutdown(Shutdown::Both).and(client.shutdown(Shutdown::Both))
    })
}
