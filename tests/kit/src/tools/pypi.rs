//! Programs from PyPI, each in a virtual environment of its own.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::{cache, install_once};

/// The program that has its package's name.
pub(super) fn program(name: &str, version: &str) -> PathBuf {
    let prefix = cache().join("kinquest-test-tools").join(format!("{name}-{version}"));
    let installed = install_once(&prefix, name, |bin| {
        run(Command::new("python3").args(["-m", "venv"]).arg(&prefix))?;
        run(Command::new(bin.join("pip")).args(["install", "--quiet", &format!("{name}=={version}")]))
    });
    match installed {
        Ok(bin) => bin.join(name),
        Err(error) => {
            panic!("could not install {name}, which needs Python 3.11 or later and venv: {error:#}")
        }
    }
}

fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("starting {program}"))?;
    let said = [output.stdout, output.stderr].concat();
    ensure!(output.status.success(), "{program} failed: {}", String::from_utf8_lossy(&said));
    Ok(())
}
