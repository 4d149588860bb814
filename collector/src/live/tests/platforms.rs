//! What managed clusters, and the things in front of them, do differently.

use kinquest_model::blindness;

use super::server::status;
use super::*;

const PROJECTS: &str = "projects.project.openshift.io";

#[tokio::test(start_paused = true)]
async fn a_snapshot_waits_out_a_busy_server_at_every_step() {
    for (aggregated, step) in [
        (true, "kube-system"),
        (true, "/apis"),
        (false, "/apis/example.com/v1"),
        (true, MAPS),
        (true, "continue="),
    ] {
        let world = World::new();
        ["b", "c"].into_iter().for_each(|name| world.put(name));
        world.api().served.insert("widgets.example.com".into());
        world.api().aggregated = aggregated;
        world.api().faults.push((step, status(429).retrying_after(2), 6));
        let began = world.now();
        let snapshot = world.recorder().snapshot().await.unwrap();
        assert_eq!((snapshot.resources, snapshot.objects, snapshot.unseen.len()), (2, 3, 0), "{step}");
        assert!(world.now() - began >= Duration::from_secs(12), "{step}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_server_that_stays_busy_is_given_up_on() {
    let world = World::new();
    world.api().faults.push((MAPS, status(429).retrying_after(1), u32::MAX));
    let snapshot = world.recorder().snapshot().await.unwrap();
    assert!(snapshot.unseen[MAPS].contains("too busy"));
    assert_eq!(world.api().count_requests(MAPS), 10);
}

#[tokio::test(start_paused = true)]
async fn openshifts_projects_are_left_to_the_namespaces_that_they_show() {
    let mut world = World::new();
    world.api().served.insert(PROJECTS.into());
    world.api().unversioned.insert(PROJECTS.into());
    world.start().await;
    pass(600.0).await;
    assert_eq!((world.api().count_requests("/projects"), world.gaps(PROJECTS)), (0, vec![]));
}

#[tokio::test(start_paused = true)]
async fn any_other_list_without_a_version_is_polled_under_one_gap() {
    let mut world = World::new();
    world.api().unversioned.insert(MAPS.into());
    world.start().await;
    world.put("b");
    pass(3000.0).await;
    assert_eq!(world.story(), ["listed a", "added b relisted"]);
    assert_eq!(world.api().count_requests(MAPS), 11);
    world.only_gap(MAPS, blindness::UNWATCHABLE);
}

#[tokio::test(start_paused = true)]
async fn behind_a_balancer_that_cuts_idle_watches_a_restart_costs_only_its_own_time() {
    for resets in [false, true] {
        let mut world = World::new();
        world.api().balancer = Some((Duration::from_secs(35), resets));
        world.start().await;
        pass(3600.0).await;
        assert_eq!(world.gaps(MAPS), []);
        assert!(world.api().count_requests("watch=true") < 200);

        world.outage(State::compact).await;
        let gap = world.only_gap(MAPS, "refused");
        assert!(gap.length() < Duration::from_secs(120), "{gap:?}");
    }
}
