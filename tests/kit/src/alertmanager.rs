//! A real Alertmanager on loopback, with no peers.

use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Process, Webhook, free_address, http, tools};

/// Killed when dropped.
pub struct Alertmanager {
    process: Process,
    address: String,
    /// Where it sends its own notifications, at once.
    pub paged: Webhook,
    folder: TempDir,
}

impl Alertmanager {
    pub fn start() -> Alertmanager {
        let (folder, address, paged) = (TempDir::new().expect("a folder"), free_address(), Webhook::up());
        let settings = json!({
            "route": {"receiver": "test", "group_by": ["..."], "group_wait": "0s", "group_interval": "1s"},
            "receivers": [{"name": "test", "webhook_configs": [{"url": paged.url()}]}],
        });
        std::fs::write(folder.path().join("settings.yaml"), settings.to_string()).expect("its settings");
        Alertmanager { process: spawn(&folder, &address), address, paged, folder }
    }

    /// It forgets its alerts.
    pub fn restart(&mut self) {
        self.process.kill();
        self.process = spawn(&self.folder, &self.address);
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn firing(&self) -> Vec<Value> {
        let reply = http().get(format!("{}/api/v2/alerts", self.url())).send();
        reply.and_then(|reply| reply.json()).expect("Alertmanager's alerts")
    }
}

fn spawn(folder: &TempDir, address: &str) -> Process {
    let mut command =
        Command::new(tools::on_path(&["prometheus-alertmanager", "alertmanager"], "install Alertmanager"));
    command.current_dir(folder).args(["--config.file=settings.yaml", "--storage.path=data"]);
    command.arg("--cluster.listen-address=").arg(format!("--web.listen-address={address}"));
    let mut process = Process::spawn(command, folder.path().join("log"));
    let is_ready =
        || http().get(format!("http://{address}/-/ready")).send().is_ok_and(|it| it.status() == 200);
    process.until("Alertmanager to be ready", is_ready);
    process
}
