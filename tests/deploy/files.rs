//! What can be checked without a cluster.

use std::fs;
use std::process::Command;

use kinquest_testkit::{Kinquest, tools};
use serde_json::Value;

use super::{deploy, plane, stdout_of};

fn documents(yaml: &str) -> Vec<Value> {
    serde_saphyr::from_multiple(yaml).unwrap()
}

#[test]
fn the_plain_manifests_are_what_the_chart_renders() {
    let rendered = stdout_of(Command::new(deploy("manifests/render")).env("HELM", tools::helm()));
    let committed = fs::read_to_string(deploy("manifests/kinquest.yaml")).unwrap();
    assert_eq!(documents(&committed), documents(&rendered), "run deploy/manifests/render again");
}

#[test]
fn the_chart_has_the_binarys_version() {
    let chart = documents(&fs::read_to_string(deploy("chart/Chart.yaml")).unwrap());
    assert_eq!(chart[0]["appVersion"], env!("CARGO_PKG_VERSION"));
}

#[test]
fn the_chart_refuses_a_misspelt_value_and_a_weak_secret() {
    for value in ["witnes.enabled=true", "witness.secret=short"] {
        let mut helm = Command::new(tools::helm());
        let output = helm.args(["template", "--set", value]).arg(deploy("chart")).output().unwrap();
        assert!(String::from_utf8_lossy(&output.stderr).contains("schema"), "{value}: {output:?}");
    }
}

#[test]
fn the_systemd_units_command_and_settings_record() {
    let unit = fs::read_to_string(deploy("systemd/kinquest.service")).unwrap();
    let start = unit.lines().find_map(|line| line.strip_prefix("ExecStart=")).unwrap();
    let kinquest = Kinquest::new().with_env("KINQUEST_CONFIG", deploy("systemd/settings.yaml"));
    fs::copy(plane().kubeconfig(), kinquest.path("kubeconfig")).unwrap();
    let start = start.replace("%d", ".");
    let arguments: Vec<&str> = start.split(' ').skip(2).chain(["--include", "namespaces"]).collect();
    kinquest.collect(&arguments).stop();
    kinquest.ok(&["why", "namespace/default"]);
}

#[test]
fn the_systemd_unit_is_restarted_when_the_source_of_its_credential_changes() {
    let setting = |unit: &str, key: &str| {
        let unit = fs::read_to_string(deploy("systemd").join(unit)).unwrap();
        unit.lines().find_map(|line| line.strip_prefix(key)).unwrap().to_owned()
    };
    assert_eq!(
        setting("kinquest.service", "LoadCredential=kubeconfig:"),
        setting("kinquest-renew.path", "PathChanged=")
    );
    assert!(setting("kinquest.service", "Wants=").contains("kinquest-renew.path"));
    assert!(setting("kinquest-renew.service", "ExecStart=").ends_with("try-restart kinquest.service"));
}
