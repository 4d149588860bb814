use serde_json::json;

use super::*;

fn entry(name: &str, handler: &str) -> String {
    format!("- {{name: '{name}', handler: {handler}, waitsFor: a drain, leaks: queues remain}}\n")
}

#[test]
fn built_in_phrases_fit_the_sentences_that_quote_them() {
    let catalogue = Catalogue::builtin();
    let entries: Vec<_> = catalogue.layers.iter().flat_map(|layer| &layer.finalizers).collect();
    assert!(entries.len() > 70);
    for entry in entries {
        for phrase in [&entry.handler, &entry.waits_for, &entry.leaks] {
            assert!(!phrase.ends_with('.') && !phrase.contains('\n'), "{phrase}");
        }
        assert!(!entry.platform || !entry.accounts.is_empty(), "{}", entry.name);
        assert_eq!(catalogue.finalizer(&entry.name.replace('*', "x")), Some(entry));
    }
}

#[test]
fn a_pattern_covers_a_family_and_an_exact_name_beats_it() {
    let catalogue = Catalogue::builtin();
    let name = |finalizer| catalogue.finalizer(finalizer).map(|entry| entry.name.as_str());
    assert_eq!(name("external-attacher/ebs-csi-aws-com"), Some("external-attacher/*"));
    assert_eq!(name("cephblockpool.ceph.rook.io"), Some("*.ceph.rook.io"));
    assert_eq!(name("kubernetes"), Some("kubernetes"));
    assert_eq!(name("kubernetes.example.com"), None);

    let mut own = Catalogue::builtin();
    let entries = [entry("acme.io/a", "exact"), entry("acme.io/*a*", "narrow"), entry("acme.io/*", "wide")];
    own.extend_from(&format!("finalizers:\n{}", entries.concat())).unwrap();
    let handlers =
        ["acme.io/a", "acme.io/bab", "acme.io/b"].map(|name| &own.finalizer(name).unwrap().handler);
    assert_eq!(handlers, ["exact", "narrow", "wide"]);
}

#[test]
fn a_users_entry_wins_even_as_a_pattern() {
    let mut catalogue = Catalogue::builtin();
    catalogue.extend_from(&format!("finalizers:\n{}", entry("longhorn.*", "ours"))).unwrap();
    assert_eq!(catalogue.finalizer("longhorn.io").unwrap().handler, "ours");
    assert!(matches!(catalogue.added()[..], [yaml] if yaml.contains("ours")));
    assert_ne!(Catalogue::builtin().finalizer("longhorn.io").unwrap().handler, "ours");
}

#[test]
fn a_faulty_file_is_refused_whole_and_says_where() {
    let good = entry("acme.io/a", "ours");
    for (yaml, complaint) in [
        (format!("finalizers:\n{good}{good}"), "listed twice"),
        (format!("finalizers:\n{good}{}", entry("acme.io/b", "''")), "finalizer 2"),
        (format!("finalizers:\n{good}- {{name: b, handlr: c}}"), "handlr"),
        (format!("finalizers:\n{good}syncTools: [{{name: Mine}}]"), "accounts or userAgents"),
    ] {
        let mut catalogue = Catalogue::builtin();
        let error = catalogue.extend_from(&yaml).unwrap_err().to_string();
        assert!(error.contains(complaint), "{error}");
        assert_eq!(catalogue.finalizer("acme.io/a"), None);
    }
    assert_eq!(Catalogue::builtin().extend_from("# nothing yet\n"), Ok(()));
}

#[test]
fn sync_tools_are_known_by_account_before_user_agent() {
    let catalogue = Catalogue::builtin();
    let name = |user, agent| catalogue.sync_tool(user, agent).map(|tool| tool.name.as_str());
    assert_eq!(name("system:serviceaccount:gitops:argocd-application-controller", ""), Some("Argo CD"));
    assert_eq!(name("system:serviceaccount:flux-system:helm-controller", "Helm/3.17"), Some("Flux"));
    assert_eq!(name("release-bot", "Helm/3.17"), Some("Helm"));
    assert_eq!(name("release-bot", "kubectl/v1.34.3"), None);

    let helm = catalogue.sync_tool("", "Helm/3.17").unwrap();
    assert!(helm.manages(&json!({"annotations": {"meta.helm.sh/release-name": "shop"}})));
    assert!(!helm.manages(&json!({"labels": {"meta.helm.sh/release-name": "shop"}})));
    assert!(!helm.manages(&Value::Null));
}

#[test]
fn the_two_ends_of_a_pattern_do_not_share_text() {
    assert!(
        wildcard_matches("a*a", "aa") && wildcard_matches("*", "") && wildcard_matches("a*b*c*d", "a.b.c.d")
    );
    assert!(!wildcard_matches("a*a", "a") && !wildcard_matches("a*c*b*d", "a.b.c.d"));
}
