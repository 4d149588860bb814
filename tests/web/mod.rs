//! `serve`, `collect --serve` and `--server`: over sockets, and in a real Chromium.

mod access;
mod address;
mod browser;
mod days;
mod explorer;
mod page;
mod remote;

use std::sync::OnceLock;

use kinquest_testkit::{Kinquest, Process};

/// A running `kinquest serve`.
pub struct Served {
    process: Process,
    pub url: String,
}

impl Served {
    pub fn start(kinquest: &Kinquest, arguments: &[&str]) -> Served {
        let mut process = kinquest.spawn(&[&["serve", "--listen", "127.0.0.1:0"], arguments].concat());
        let url = kinquest_testkit::until("the server's address", || {
            assert!(process.exited().is_none(), "serve ended:\n{}", process.log());
            let log = process.log();
            Some(log.split_once("Serving ")?.1.split_once('\n')?.0.rsplit_once(" at ")?.1.to_owned())
        });
        Served { process, url }
    }

    pub fn at(&self, path: &str) -> String {
        format!("{}{path}", self.url)
    }
}

/// The built-in recording, and one server of it for the tests that only read.
fn demo() -> &'static (Kinquest, Served) {
    static DEMO: OnceLock<(Kinquest, Served)> = OnceLock::new();
    DEMO.get_or_init(|| {
        let kinquest = Kinquest::new();
        kinquest.ok(&["demo"]);
        let served = Served::start(&kinquest, &[]);
        (kinquest, served)
    })
}

/// The demo's first incident: a Secret that one controller deleted while another still wanted it.
const SECRET_VIEW: &str = "/object?object=secret/catalog-admin&namespace=search";
