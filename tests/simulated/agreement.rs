//! One answer everywhere: `why`, `stuck`, `check`, SQL, the API and a bundle say the same of every object.

use std::collections::BTreeSet;
use std::time::Duration;

use kinquest_model::{Claim, Journal, Record};
use kinquest_simulation::Truth;
use kinquest_simulation::evidence::{Evidence, Loss};
use kinquest_store::{Options, Store};
use kinquest_testkit::{Kinquest, free_address, http};
use serde_json::{Value, json};

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().expect("a list").iter()
}

/// Some fields of each item, by their JSON pointers, in no order.
fn picked<'a>(items: impl Iterator<Item = &'a Value>, pointers: &str) -> BTreeSet<String> {
    items
        .map(|item| json!(pointers.split(' ').map(|it| item.pointer(it)).collect::<Vec<_>>()).to_string())
        .collect()
}

struct Surfaces {
    objects: Value,
    deletions: Value,
    finalizers: Value,
    check: Value,
    stuck: Value,
}

impl Surfaces {
    fn of(kinquest: &Kinquest) -> Surfaces {
        let table =
            |name: &str| kinquest.json(&["sql", "--max-rows", "100000", &format!("SELECT * FROM {name}")]);
        let check = kinquest.run(&["check", "-o", "json"]).json();
        assert_eq!(
            picked(items(&table("findings")), "/uid /rule /severity /confidence /summary /time /ended_at"),
            picked(
                items(&check["findings"]),
                "/objects/0/uid /rule /severity /confidence /summary /from /to"
            )
        );
        let [objects, deletions, finalizers] = ["objects", "deletions", "finalizers"].map(table);
        Surfaces { objects, deletions, finalizers, check, stuck: kinquest.json(&["stuck"]) }
    }

    fn agree_with(&self, why: &Value) {
        let (object, uid) = (&why["object"], &why["object"]["uid"]);
        let rows = |table| items(table).filter(|row| row["uid"] == *uid);
        assert_eq!(
            picked(rows(&self.objects), "/state /created_at /gone_at"),
            picked([why].into_iter(), "/state /createdAt /goneAt"),
            "{object}"
        );
        assert_eq!(
            picked(
                rows(&self.deletions),
                "/time /username /via /confidence /basis /trigger /origin_uid /origin_username"
            ),
            picked(
                Some(&why["deletion"]).filter(|it| it.is_object()).into_iter(),
                "/at /actor/user /via /confidence /basis /trigger /origin/object/uid /origin/actor/user"
            ),
            "{object}"
        );
        assert_eq!(
            picked(rows(&self.finalizers), "/finalizer /added_by /removed_by /removed_at /stalled"),
            picked(items(&why["finalizers"]), "/name /addedBy/user /removedBy/user /removedAt /stalled"),
            "{object}"
        );
        let own = |answer: &Value| {
            picked(
                items(&answer["findings"]).filter(|it| it["objects"][0]["uid"] == *uid),
                "/rule /severity /confidence /from /to",
            )
        };
        assert_eq!(own(&self.check), own(why), "{object}");

        let problem =
            items(&self.stuck["problems"]).find(|it| items(&it["objects"]).any(|it| it["object"] == *object));
        let is_held = |finalizer: &Value| finalizer["stalled"] == true && finalizer["removedAt"].is_null();
        assert!(problem.is_some() || !items(&why["finalizers"]).any(is_held), "stuck lacks {object}");
        if let Some(problem) = problem {
            assert_eq!(why["state"], "terminating", "{object}");
            if problem["objects"][0]["object"] == *object {
                assert_eq!(problem["root"], why["cause"], "{object}");
            }
        }
    }
}

/// Gives how many objects there were. Making a bundle is slow, so unless `is_thorough`, the command line and
/// a bundle are tried on one object for each state and leading rule.
fn all_agree(kinquest: &Kinquest, is_thorough: bool) -> usize {
    let (surfaces, address) = (Surfaces::of(kinquest), free_address());
    let mut server = kinquest.spawn(&["serve", "--listen", &address]);
    let get = |route: &str| http().get(format!("http://{address}/api/v1/{route}")).send()?.json::<Value>();
    assert_eq!(server.until("the server", || get("stuck").ok()), surfaces.stuck);
    let mut tried = BTreeSet::new();
    for row in items(&surfaces.objects) {
        let uid = row["uid"].as_str().expect("a UID");
        let why = get(&format!("why?uid={uid}")).unwrap();
        surfaces.agree_with(&why);
        let sort = picked([&why].into_iter(), "/state /findings/0/rule");
        if tried.insert(sort) || is_thorough {
            assert_eq!(kinquest.json(&["why", "--uid", uid]), why);
            let bundle = format!("{uid}.tar.gz");
            kinquest.ok(&["export", "--uid", uid, "--out", &bundle]);
            assert_eq!(kinquest.json(&["why", "--uid", uid, "--db", &bundle]), why);
        }
    }
    items(&surfaces.objects).count()
}

#[test]
fn every_surface_agrees_on_the_demo() {
    assert!(all_agree(&crate::sql::demo(), false) > 100);
}

#[test]
#[ignore = "makes a bundle of every object, which takes minutes"]
fn a_bundle_of_each_object_agrees_on_the_demo() {
    assert!(all_agree(&crate::sql::demo(), true) > 100);
}

#[test]
fn every_surface_agrees_on_generated_histories() {
    for loss in [Loss::Skew, Loss::ShippedPolicy, Loss::Server] {
        let histories = (0..).filter(|seed| Loss::of(*seed) == loss).map(Truth::of);
        let truth = histories.into_iter().find(|it| it.fault.is_some() && it.lives.len() > 18).unwrap();
        let mut records = Evidence::of(&truth, loss).records;
        // SQL knows only the default stall threshold, which the record has to outlast.
        for record in &mut records {
            if let Record::Coverage(coverage) = record
                && coverage.claim == Claim::Heartbeat
            {
                coverage.time = coverage.time + Duration::from_secs(200);
            }
        }
        let kinquest = Kinquest::new();
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let store = Store::open(&kinquest.db(), Options::shared()).await.unwrap();
            store.append(records.into()).await.unwrap();
            store.close().await.unwrap();
        });
        assert_eq!(all_agree(&kinquest, false), truth.lives.len());
    }
}
