//! Finds the programs that tests need, and installs those that are missing into the user's cache.
//!
//! A program that is already there is used. Otherwise micromamba installs it from conda-forge, and
//! without micromamba it comes from its makers' own release downloads. Python programs come from PyPI.

mod debian;
mod pypi;
mod releases;

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use releases::Download;

const VERSION_VARIABLE: &str = "KINQUEST_TEST_K8S";
const FOLDER_VARIABLE: &str = "KINQUEST_TEST_K8S_BIN";
/// The releases that a minor version stands for, the default first.
const KUBERNETES_RELEASES: [&str; 2] = ["1.34.3", "1.29.4"];
const HELM: &str = "4.2.0";
const DUCKDB: &str = "1.5.1";
const SEAWEEDFS: &str = "4.18";
const KOPF: &str = "1.45.2";

/// The Kubernetes release under test: `KINQUEST_TEST_K8S`, as `1.29` or `1.29.4`.
pub fn kubernetes_version() -> String {
    let wanted = env::var(VERSION_VARIABLE).unwrap_or_default();
    let known = KUBERNETES_RELEASES.into_iter().find(|release| {
        wanted.is_empty() || release.rsplit_once('.').is_some_and(|(minor, _)| minor == wanted)
    });
    known.map_or(wanted, str::to_owned)
}

/// The folder with etcd, etcdctl, kubectl and the control plane's programs.
pub fn kubernetes() -> PathBuf {
    if let Some(folder) = env::var_os(FOLDER_VARIABLE) {
        return folder.into();
    }
    let version = kubernetes_version();
    let conda = ["server", "client"].map(|part| format!("kubernetes-{part}={version}"));
    Package {
        prefix: cache().join("k8s-control-plane").join(&version),
        program: "kube-apiserver",
        conda: conda.into_iter().chain(["etcd".to_owned()]).collect(),
        downloads: releases::kubernetes(&version),
        remedy: format!("set {FOLDER_VARIABLE} to a folder that has Kubernetes' programs and etcd's"),
    }
    .folder()
}

pub fn kubectl() -> PathBuf {
    kubernetes().join("kubectl")
}

pub fn helm() -> PathBuf {
    tool("helm", "kubernetes-helm", HELM, releases::helm(HELM))
}

pub fn duckdb() -> PathBuf {
    tool("duckdb", "duckdb-cli", DUCKDB, releases::duckdb(DUCKDB))
}

/// SeaweedFS, which serves the S3 API.
pub fn weed() -> PathBuf {
    tool("weed", "seaweedfs", SEAWEEDFS, releases::seaweedfs(SEAWEEDFS))
}

/// kopf, which runs operators that are written in Python.
pub fn kopf() -> PathBuf {
    pypi::program("kopf", KOPF)
}

/// The first of these programs on `PATH`, for those that only the system's package manager can install.
/// As root on Debian, which is how containers and CI machines run, a missing one is installed.
#[track_caller]
pub fn on_path(names: &[&str], advice: &str) -> PathBuf {
    let found = || names.iter().find_map(|name| find(name)).context("it is not there");
    match found().or_else(|_| debian::install(names).and_then(|()| found())) {
        Ok(program) => program,
        Err(error) => panic!("this test needs {} on PATH ({error:#}): {advice}", names.join(" or ")),
    }
}

fn tool(program: &'static str, conda_name: &str, version: &str, download: Download) -> PathBuf {
    find(program).unwrap_or_else(|| {
        let package = Package {
            prefix: cache().join("kinquest-test-tools").join(format!("{program}-{version}")),
            program,
            conda: vec![format!("{conda_name}={version}")],
            downloads: vec![download],
            remedy: format!("put {program} on PATH"),
        };
        package.folder().join(program)
    })
}

fn find(name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(name)).find(|file| file.is_file())
}

fn cache() -> PathBuf {
    let in_home = || env::home_dir().unwrap_or_else(env::temp_dir).join(".cache");
    env::var_os("XDG_CACHE_HOME").map_or_else(in_home, PathBuf::from)
}

/// The `bin` folder of `prefix`, which `fill` is asked to make unless `program` is already in it.
fn install_once(prefix: &Path, program: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let bin = prefix.join("bin");
    // A prefix cannot be built elsewhere and moved, so a marker tells of an interrupted install.
    let unfinished = prefix.with_added_extension("unfinished");
    let is_installed = || bin.join(program).exists() && !unfinished.exists();
    if is_installed() {
        return Ok(bin);
    }
    fs::create_dir_all(prefix.parent().context("the cache has no folder")?)?;
    let lock = File::create(prefix.with_added_extension("lock"))?;
    lock.lock()?;
    if is_installed() {
        return Ok(bin);
    }
    File::create(&unfinished)?;
    if prefix.exists() {
        fs::remove_dir_all(prefix)?;
    }
    eprintln!("installing {program} in {}", prefix.display());
    fill(&bin)?;
    fs::remove_file(unfinished)?;
    Ok(bin)
}

struct Package {
    prefix: PathBuf,
    /// The one of its programs that shows it to be installed.
    program: &'static str,
    conda: Vec<String>,
    downloads: Vec<Download>,
    remedy: String,
}

impl Package {
    fn folder(&self) -> PathBuf {
        self.install(find("micromamba").as_deref()).unwrap_or_else(|error| {
            panic!("could not install {}: {error:#}\nTo do without that, {}.", self.program, self.remedy)
        })
    }

    fn install(&self, micromamba: Option<&Path>) -> Result<PathBuf> {
        install_once(&self.prefix, self.program, |bin| match micromamba {
            Some(micromamba) => self.install_with(micromamba),
            None => (self.downloads.iter().try_for_each(|download| download.install(bin)))
                .context("micromamba is not on PATH, and the makers' release download failed"),
        })
    }

    fn install_with(&self, micromamba: &Path) -> Result<()> {
        let mut command = Command::new(micromamba);
        command.args(["create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix"]);
        let output = command.arg(&self.prefix).args(&self.conda).output()?;
        ensure!(output.status.success(), "micromamba failed: {}", String::from_utf8_lossy(&output.stderr));
        Ok(())
    }
}
