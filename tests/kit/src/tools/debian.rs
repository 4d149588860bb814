//! Programs that come only as system packages.

use std::fs::{self, File};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::{cache, find};

/// Each program, and the Debian package that has it.
const PACKAGES: [(&str, &str); 6] = [
    ("chromium", "chromium"),
    ("chromedriver", "chromium-driver"),
    ("jq", "jq"),
    ("prometheus-alertmanager", "prometheus-alertmanager"),
    ("ssh-keygen", "openssh-client"),
    ("sqlite3", "sqlite3"),
];

/// Installs the package that has one of these programs. It never asks for a password.
pub(super) fn install(programs: &[&str]) -> Result<()> {
    let known = PACKAGES.into_iter().find(|(program, _)| programs.contains(program));
    let (program, package) = known.context("the tests do not install it")?;
    ensure!(
        rustix::process::geteuid().is_root() && find("apt-get").is_some(),
        "the tests install {package} only as root, with apt-get"
    );
    // `apt-get update` fails rather than wait for another.
    fs::create_dir_all(cache())?;
    let lock = File::create(cache().join("kinquest-test-apt.lock"))?;
    lock.lock()?;
    if find(program).is_some() {
        return Ok(());
    }
    eprintln!("installing {package} with apt-get");
    apt_get(&["update"])?;
    // Without these files a package cannot start a service, now or at the next boot.
    let [init, units] =
        ["/etc/init.d/*", "*/systemd/system/*"].map(|it| format!("-oDPkg::Options::=--path-exclude={it}"));
    apt_get(&["install", "--no-install-recommends", &init, &units, package])
}

fn apt_get(arguments: &[&str]) -> Result<()> {
    let mut command = Command::new("apt-get");
    command.args(["-qq", "-o", "DPkg::Lock::Timeout=300"]).env("DEBIAN_FRONTEND", "noninteractive");
    let output = command.args(arguments).output()?;
    ensure!(output.status.success(), "apt-get failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}
