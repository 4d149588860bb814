//! Starting, stopping, and what is kept.

use super::server::status;
use super::*;

#[tokio::test(start_paused = true)]
async fn a_restart_resumes_and_dates_its_coverage_back() {
    let mut world = World::recording().await;
    world.put("b");
    world.stop().await;
    let stopped = world.now();
    pass(100.0).await;
    world.api().delete(MAPS, "b");
    world.start().await;
    assert_eq!(world.story(), ["listed a", "added b", "deleted b late"]);
    assert_eq!(world.api().count_requests("limit=500"), 1);
    let sees: Vec<_> =
        world.claims().into_iter().filter(|it| matches!(it.claim, Claim::Sees { .. })).collect();
    assert!(sees.len() == 2 && sees[0].run != sees[1].run && sees[1].time <= stopped);
}

#[tokio::test(start_paused = true)]
async fn coverage_after_a_crash_begins_no_later_than_the_last_heartbeat() {
    let mut world = World::recording().await;
    pass(2.0).await;
    world.put("b");
    pass(0.01).await;
    world.crash().await;
    let end = world.claims().pop().unwrap();
    world.start().await;
    let resumed = world.claims().into_iter().find(|it| it.run != end.run).unwrap();
    assert_eq!(world.story(), ["listed a", "added b"]);
    assert!(matches!(resumed.claim, Claim::Sees { .. }) && resumed.time <= end.time, "{end:?} {resumed:?}");
}

#[tokio::test(start_paused = true)]
async fn a_restart_that_cannot_resume_is_a_gap_from_the_last_heartbeat() {
    let mut world = World::recording().await;
    pass(60.0).await;
    world.stop().await;
    let stopped = world.now();
    pass(100.0).await;
    world.api().compact();
    world.start().await;
    let gap = world.only_gap(MAPS, "the collector was not recording, and its resume point had expired");
    assert_eq!(gap, Span::new(stopped, stopped + Duration::from_secs(100)));
}

#[tokio::test(start_paused = true)]
async fn a_heartbeat_follows_every_change_and_ends_the_run() {
    let mut world = World::recording().await;
    world.put("b");
    pass(1.2).await;
    assert!(world.claims().last().unwrap().time >= world.revisions()[1].time);
    let before = world.claims().len();
    pass(100.0).await;
    assert!(world.claims().len() - before <= 21);
    world.put("c");
    world.stop().await;
    let last = world.claims().pop().unwrap();
    assert!(last.claim == Claim::Heartbeat && last.time >= world.revisions()[2].time);
}

#[tokio::test(start_paused = true)]
async fn a_snapshot_is_a_sees_and_an_ended_and_the_next_records_only_differences() {
    let world = World::new();
    world.api().served.insert("secrets".into());
    world.api().faults.push(("secrets", status(403), u32::MAX));
    let snapshot = world.recorder().snapshot().await.unwrap();
    assert_eq!((snapshot.resources, snapshot.objects), (1, 1));
    assert!(snapshot.unseen["secrets"].contains("forbidden"));
    let claims = world.claims();
    let time = |wanted: fn(&Claim) -> bool| claims.iter().find(|it| wanted(&it.claim)).unwrap().time;
    assert_eq!(time(|it| matches!(it, Claim::Sees { .. })), time(|it| matches!(it, Claim::Ended { .. })));
    pass(60.0).await;
    world.put("b");
    world.recorder().snapshot().await.unwrap();
    assert_eq!(world.story(), ["listed a", "added b relisted"]);
    assert_eq!(world.api().count_requests("watch=true"), 0);
}

#[tokio::test(start_paused = true)]
async fn another_cluster_is_refused_at_the_start_and_after_an_outage() {
    let mut world = World::recording().await;
    let replace = |api: &mut State| {
        api.cluster_uid = "second".into();
        api.put(MAPS, "b", json!({}));
    };
    world.outage(replace).await;
    assert!(matches!(world.finish().await, Err(Error::OtherCluster { .. })));
    let written = world.journal.records.lock().len();
    assert!(matches!(world.recorder().snapshot().await, Err(Error::OtherCluster { .. })));
    assert_eq!((world.story(), world.journal.records.lock().len()), (vec!["listed a".into()], written));
}

#[tokio::test(start_paused = true)]
async fn where_kube_system_is_forbidden_the_name_tells_clusters_apart() {
    let mut world = World::new();
    world.api().faults.push(("/namespaces?", status(403), u32::MAX));
    assert_eq!(world.recorder().identify().await.unwrap().name, "one");
    world.context = "two";
    assert!(matches!(world.recorder().identify().await, Err(Error::OtherName { .. })));
    world.options.cluster = Some("one".into());
    world.recorder().identify().await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn an_unreachable_server_is_an_error_unless_it_is_waited_for() {
    let mut world = World::new();
    world.api().go_down();
    assert!(matches!(world.recorder().identify().await, Err(Error::Unreachable { .. })));
    world.options.wait = true;
    let recorder = world.spawn();
    pass(100.0).await;
    assert!(!recorder.is_ready());
    world.api().faults.clear();
    recorder.ready().await;
    assert_eq!(world.story(), ["listed a"]);
}

#[tokio::test(start_paused = true)]
async fn secret_values_do_not_reach_the_journal() {
    let mut world = World::new();
    let secret = json!({"data": {"password": "aHVudGVyMg=="}});
    world.api().served.insert("secrets".into());
    world.api().put("secrets", "listed", secret.clone());
    world.start().await;
    world.api().put("secrets", "watched", secret);
    world.stop().await;
    let all = format!("{:?}", world.journal.records.lock());
    assert!(all.matches("password").count() == 2 && !all.contains("aHVudGVyMg"));
}

#[tokio::test(start_paused = true)]
async fn a_lease_is_kept_once_a_minute_unless_more_than_its_renewal_changes() {
    for (interval, expected) in [(60, vec![0, 60, 90, 150]), (0, (0..160).step_by(10).collect())] {
        let mut world = World::new();
        world.options.lease_interval = Duration::from_secs(interval);
        world.api().served.insert("leases.coordination.k8s.io".into());
        world.start().await;
        for second in (0..160).step_by(10) {
            let spec = json!({"holderIdentity": if second < 90 { "x" } else { "y" }, "renewTime": second});
            world.api().put("leases.coordination.k8s.io", "lock", json!({"spec": spec}));
            pass(10.01).await;
        }
        let renewal = |it: &Revision| it.body.as_ref()?.value()["spec"]["renewTime"].as_u64();
        assert_eq!(world.revisions().iter().filter_map(renewal).collect::<Vec<_>>(), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn an_oversize_object_is_recorded_without_its_large_values() {
    use serde_json::json;

    let mut world = World::recording().await;
    let object = |version: usize, text: &str| {
        let metadata =
            json!({"name": "a", "namespace": "ns", "uid": "u", "resourceVersion": version.to_string()});
        json!({"kind": "ConfigMap", "metadata": metadata, "data": {"large": text, "small": "1"}})
    };
    let sizes = [crate::oversize::OBJECT_BYTES, crate::live::split::MAX_OBJECT_BYTES];
    for bytes in sizes {
        let event = json!({"type": "MODIFIED", "object": object(bytes, "TEXT")}).to_string();
        world.api().send(MAPS, &(event.replace("TEXT", &"a line. ".repeat(bytes / 8)) + "\n"));
    }
    pass(1.0).await;
    world.stop().await;
    let bodies: Vec<_> = world.revisions()[1..].iter().map(|it| it.body.as_ref().unwrap().value()).collect();
    assert!(bodies == sizes.map(|bytes| object(bytes, kinquest_model::Json::LEFT_OUT)));
    assert_eq!(world.gaps(MAPS), []);
}
