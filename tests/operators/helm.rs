//! Helm installs, upgrades and uninstalls the chart beside this file.

use std::path::Path;

use kinquest_testkit::{ControlPlane, Kinquest, Namespace, Object, Process, tools};
use serde_json::Value;

use super::{assert_check_passes, assert_mentions, assert_quiet};
use crate::incidents::{recorder, verdict};

const INSTALLER: &str = "alice@example.com";
const CHANGER: &str = "carol@example.com";

/// The release `ledger`, in a namespace of its own.
struct Release {
    ns: Namespace,
    chart: String,
}

impl Release {
    fn install(stem: &str) -> Release {
        recorder();
        let chart = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/operators/chart").display().to_string();
        let release = Release { ns: ControlPlane::shared().namespace(stem), chart };
        release.helm(INSTALLER, &["install", "ledger", &release.chart]);
        release
    }

    #[track_caller]
    fn helm(&self, user: &str, arguments: &[&str]) {
        let plane = ControlPlane::shared();
        let home = Kinquest::new().with_kubeconfig(plane.kubeconfig_for(&plane.admin().person(user)));
        let mut command = home.program(tools::helm());
        command.args(arguments).args(["--namespace", &self.ns.name]);
        let mut helm = Process::spawn(command, home.path("helm.log"));
        assert!(helm.wait().success(), "{}", helm.log());
    }

    fn object(&self, kind: &str, name: &str) -> Value {
        let found = ControlPlane::shared().admin().get(&self.ns.object("v1", kind, name));
        found.expect("an object of the chart")
    }
}

/// Waits for the verdict on something that went because of what `CHANGER` ran.
#[track_caller]
fn removed(object: &Value) -> Value {
    let found = verdict(object, "to go, for a known reason", |it| {
        let deletion = &it["deletion"];
        it["state"] == "gone" && deletion["origin"]["actor"]["user"] == CHANGER
    });
    assert!(!found["deletion"].to_string().contains(INSTALLER), "{:#}", found["deletion"]);
    found
}

/// Helm writes a release's outcome last, so the trigger may take a moment longer than the deleter.
#[track_caller]
fn triggered(object: &Value, operation: &str) -> Value {
    verdict(object, &format!("to be put down to {operation}"), |it| {
        it["deletion"]["trigger"].as_str().is_some_and(|trigger| trigger.contains(operation))
    });
    let found = removed(object);
    assert_eq!(found["deletion"]["actor"]["user"], CHANGER);
    assert_mentions(&found["deletion"]["trigger"], &["ledger"]);
    found
}

#[test]
fn an_upgrade_that_drops_objects_is_their_trigger() {
    let release = Release::install("upgrade");
    let claim = release.object("PersistentVolumeClaim", "ledger-data");
    let flags = release.object("ConfigMap", "ledger-flags");
    release.helm(CHANGER, &["upgrade", "ledger", &release.chart, "--set", "storage=false,flags=false"]);

    for object in [&claim, &flags] {
        let found = triggered(object, "upgrade");
        assert_mentions(&found["deletion"]["trigger"], &["revision 2"]);
        assert_eq!(found["cause"]["rule"], "pruned-by-sync-tool");
    }
    assert_quiet(&flags);
}

#[test]
fn a_plain_uninstall_is_explained_and_no_fault() {
    let release = Release::install("uninstall");
    let claim = release.object("PersistentVolumeClaim", "ledger-data");
    let pod = ControlPlane::shared().admin().wait_running(&release.ns.name, 1).remove(0);
    release.helm(CHANGER, &["uninstall", "ledger"]);

    triggered(&claim, "uninstall");
    assert_eq!(removed(&pod)["deletion"]["origin"]["object"]["name"], "sh.helm.release.v1.ledger.v1");
    assert_quiet(&claim);
    assert_quiet(&pod);
    assert_check_passes(&release.ns);
}

#[test]
fn a_hook_that_is_made_again_is_explained_and_no_fault() {
    let release = Release::install("hook");
    let token = release.object("Secret", "ledger-token");
    release.helm(CHANGER, &["upgrade", "ledger", &release.chart]);

    assert_ne!(release.object("Secret", "ledger-token").uid(), token.uid());
    triggered(&token, "hook");
    assert_quiet(&token);
    assert_check_passes(&release.ns);
}
