//! The release scripts, around the binary under test.

use std::fs;

use kinquest_testkit::{Kinquest, tools};
use serde_json::Value;

use super::{deploy, stdout_of};

#[test]
fn the_archive_runs_the_demo_elsewhere_and_the_krew_manifest_describes_it() {
    let path = std::env::var_os("PATH").unwrap();
    let path = std::env::join_paths([tools::kubernetes()].into_iter().chain(std::env::split_paths(&path)));
    let outside = Kinquest::new()
        .with_env("PATH", path.unwrap())
        .with_env("KINQUEST_BINARY", Kinquest::binary())
        .with_env("GZIP_LEVEL", "1");
    let script = |name: &str, arguments: &[&str]| {
        stdout_of(outside.program(deploy("release").join(name)).args(arguments))
    };

    let archive = script("archive", &["dist"]);
    // krew unpacks only files and folders.
    let listing = stdout_of(outside.program("tar").args(["-tvzf", archive.trim()]));
    assert!(listing.lines().all(|entry| entry.starts_with(['-', 'd'])), "{listing}");
    let printed = script("check", &["archive", archive.trim()]);
    assert!(printed.contains("Terminating") && printed.contains(env!("CARGO_PKG_VERSION")), "{printed}");

    let manifest: Value =
        serde_saphyr::from_str(&script("krew-manifest", &["dist", "https://example.com/r"])).unwrap();
    let platform = &manifest["spec"]["platforms"][0];
    let checksum = fs::read_to_string(format!("{}.sha256", archive.trim())).unwrap();
    let (sha256, name) = checksum.trim().split_once("  ").unwrap();
    assert_eq!(platform["sha256"], sha256);
    assert_eq!(
        platform["uri"],
        format!("https://example.com/r/releases/download/v{}/{name}", env!("CARGO_PKG_VERSION"))
    );
    assert_eq!(platform["files"][0]["from"], name.replace(".tar.gz", "/kinquest"));
}
