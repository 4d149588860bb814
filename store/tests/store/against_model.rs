//! Seeded runs that compare a store with the model, whatever the order, repeats, seals and restarts.

use std::collections::BTreeMap;

use kinquest_model::*;
use kinquest_store::{Pages, Reader, Scan, Store};
use rand::SeedableRng;
use rand::seq::SliceRandom;

use crate::model::{Model, is};
use crate::records::{Dice, NAMES, NAMESPACES, OBJECTS, RESOURCES, USERS, VERBS, at};
use crate::support::{Folder, drop_through, sealed_entries};

const QUESTIONS: usize = 60;

/// KINQUEST_SEEDS asks for a longer run.
fn seeds() -> impl Iterator<Item = (u64, Dice)> {
    let count = std::env::var("KINQUEST_SEEDS").map_or(3, |count| count.parse().unwrap());
    (0..count).map(|seed| (seed, Dice(SeedableRng::seed_from_u64(seed))))
}

#[tokio::test]
async fn answers_depend_only_on_the_set_of_records() {
    for (seed, mut dice) in seeds() {
        println!("seed {seed}");
        let mut records: Vec<Record> = (0..400).flat_map(|_| dice.records()).collect();
        let model = Model::of(records.clone());
        records.extend_from_within(..150);
        records.shuffle(&mut dice.0);
        let folder = Folder::new();
        let mut store = folder.store().await;
        let (reader, mut new) = (folder.reader(), 0);
        while !records.is_empty() {
            new += store
                .commit(records.split_off(records.len().saturating_sub(dice.below(60))).into())
                .await
                .unwrap();
            match dice.below(12) {
                0 | 1 => store.seal().await.unwrap(),
                2 => store.rebuild().await.unwrap(),
                3 => {
                    store.close().await.unwrap();
                    store = folder.store().await;
                }
                // Fills the reader's caches with what is about to change.
                _ => drop((reader.coverage().unwrap(), reader.revisions(&dice.uid(), Pick::Turns).unwrap())),
            }
        }
        assert_eq!(new, model.records.len() as u64);
        agree(&store, &reader, &model, &mut dice).await;
        assert_eq!(reader.coverage().unwrap(), model.claims);
        store.close().await.unwrap();
        assert_eq!(Model::of(sealed_entries(&reader).into_iter().map(|it| it.record)).records, model.records);
        assert_eq!(folder.faults(), [""; 0]);
    }
}

#[tokio::test]
async fn after_retention_answers_are_those_of_the_records_that_remain() {
    for (seed, mut dice) in seeds() {
        println!("seed {seed}");
        let folder = Folder::new();
        let (store, mut dropped) = (folder.store().await, 0);
        let reader = folder.reader();
        let alive = LifeFilter {
            alive: Some(Span::instant(Time::MAX)),
            without_events: true,
            ..LifeFilter::default()
        };
        let latest = || {
            let revisions = |life: LifeSummary| reader.revisions(&life.uid, Pick::At(Time::MAX)).unwrap();
            reader
                .lives(&alive)
                .unwrap()
                .into_iter()
                .flat_map(revisions)
                .map(|it| (it.position(), it.uid))
                .collect::<Vec<_>>()
        };
        for round in 0..12 {
            store.commit((0..30).flat_map(|_| dice.records()).collect::<Vec<_>>().into()).await.unwrap();
            store.seal().await.unwrap();
            if round % 4 == 3 {
                let (mut before, cluster) = (latest(), reader.cluster().unwrap().name);
                let blocks = reader.sealed_blocks(0, usize::MAX).unwrap();
                dropped += drop_through(&store, dice.of(&blocks).last).await.dropped;
                let mut after = latest();
                before.sort();
                after.sort();
                assert_eq!((after, reader.cluster().unwrap().name), (before, cluster));
                assert_eq!(folder.faults(), [""; 0]);
            }
        }
        store.seal().await.unwrap();
        let entries = sealed_entries(&reader);
        assert!(dropped > 0 && entries[0].seq == dropped + 1);
        agree(&store, &reader, &Model::of(entries.into_iter().map(|it| it.record)), &mut dice).await;
    }
}

async fn agree(store: &Store, reader: &Reader, model: &Model, dice: &mut Dice) {
    let inventory = reader.inventory().unwrap();
    let counts =
        [model.observations.len(), model.all_revisions().len(), model.requests.len(), model.lines.len()];
    assert_eq!(
        [inventory.objects, inventory.revisions, inventory.requests, inventory.log_lines],
        counts.map(|n| n as u64)
    );
    assert_eq!(reader.cluster().unwrap().name, model.cluster_name());
    assert_eq!(store.cluster().await.unwrap(), reader.cluster().unwrap());
    let resources = reader.resources().unwrap();
    assert!(
        model.discovery.values().all(|it| resources.contains(it))
            && resources.is_sorted_by_key(|it| &it.resource)
    );
    assert_eq!(reader.lives(&LifeFilter::default()).unwrap(), model.lives(&LifeFilter::default()));
    for uid in (0..OBJECTS).map(|n| format!("uid-{n}")) {
        for pick in [
            Pick::Turns,
            Pick::At(at(dice.second())),
            Pick::Within { span: dice.span(), limit: dice.below(6) },
        ] {
            assert_eq!(reader.revisions(&uid, pick).unwrap(), model.revisions(&uid, pick), "{uid} {pick:?}");
        }
        // Two sightings of one version at one time are in no order.
        let places = |seen: Vec<Revision>| Vec::from_iter(seen.iter().map(|it| (it.time, it.position())));
        let watched = Pick::Watched { limit: 5 };
        assert_eq!(places(reader.revisions(&uid, watched).unwrap()), places(model.revisions(&uid, watched)));
    }
    for _ in 0..QUESTIONS {
        let filter = life_filter(dice);
        assert_eq!(reader.lives(&filter).unwrap(), model.lives(&filter), "{filter:?}");
        let filter = request_filter(dice);
        assert_eq!(reader.requests(&filter).unwrap(), model.requests(&filter), "{filter:?}");
        assert_eq!(reader.requested_keys(&filter).unwrap(), model.requested_keys(&filter), "{filter:?}");
        let (namespace, name, span, limit) =
            (dice.of(&NAMESPACES), dice.of(&NAMES), dice.span(), dice.below(5));
        assert_eq!(
            reader.logs(namespace, name, span, limit).unwrap(),
            model.logs(namespace, name, span, limit)
        );
    }
    for _ in 0..QUESTIONS / 4 {
        scans_agree(reader, model, &scan(dice));
        let scope = Scope { resource: resource(dice), namespace: word(dice, &NAMESPACES) };
        let all = store.present(&scope, None).await.unwrap();
        let found: BTreeMap<_, _> =
            all.iter().map(|it| (it.uid.clone(), it.resource_version.parse().unwrap())).collect();
        assert_eq!(found, model.present(&scope));
        let skipped = dice.below(all.len() + 1);
        assert_eq!(store.present(&scope, all[..skipped].last()).await.unwrap(), all[skipped..]);
    }
}

pub fn rows<T>(pages: Pages<T>) -> Vec<T> {
    pages.flat_map(Result::unwrap).collect()
}

fn scans_agree(reader: &Reader, model: &Model, scan: &Scan) {
    let is_at = |key: &ObjectKey, time| {
        is(&scan.resource, &key.resource.resource)
            && is(&scan.namespace, &key.namespace)
            && is(&scan.name, &key.name)
            && !(scan.without_events && key.resource.is("events"))
            && scan.span.contains(time)
    };
    let mut revisions = rows(reader.scan_revisions(scan.clone()));
    revisions.sort_by_key(|it| (it.uid.clone(), it.position()));
    let expected =
        model.all_revisions().into_iter().filter(|it| is_at(&it.key, it.time) && is(&scan.uid, &it.uid));
    let expected = expected.map(|it| Revision { body: it.body.filter(|_| scan.bodies), ..it });
    assert_eq!(revisions, expected.collect::<Vec<_>>(), "{scan:?}");

    let by_user = model.requests(&RequestFilter { user: scan.user.clone(), ..RequestFilter::default() });
    let matches = |it: &Request| {
        is_at(&it.key, it.received)
            && (scan.verbs.is_empty() || scan.verbs.contains(&it.verb))
            && is(&scan.failed, &(it.code() >= Some(400)))
    };
    let mut expected: Vec<_> = by_user.into_iter().filter(matches).collect();
    for row in rows(reader.scan_requests(scan.clone())) {
        let is_it = |it: &Request| {
            (
                Span::new(it.received, it.completed),
                &it.key,
                &it.verb,
                &it.actor().username,
                it.code(),
                it.level,
            ) == (
                Span::new(row.received, row.completed),
                &row.key,
                &row.verb,
                &row.username,
                row.code,
                row.level,
            )
        };
        let request =
            expected.remove(expected.iter().position(is_it).expect("a request that was not asked for"));
        assert_eq!(row.full, scan.bodies.then_some(request));
    }
    assert_eq!(expected, [], "{scan:?}");

    let mut lines = rows(reader.scan_logs(scan.clone()));
    lines.sort();
    assert!(lines.iter().eq(model.lines.iter().filter(|line| scan.span.contains(line.time))));
}

fn word(dice: &mut Dice, words: &[&str]) -> Option<String> {
    dice.sometimes(3, |dice| dice.of(words).into())
}

fn resource(dice: &mut Dice) -> Option<GroupResource> {
    dice.sometimes(2, |dice| GroupResource::named(dice.of(&RESOURCES)))
}

fn life_filter(dice: &mut Dice) -> LifeFilter {
    let links = [Link::Owner(dice.uid()), Link::Finalizer(dice.of(&NAMES).into())];
    LifeFilter {
        uid: dice.sometimes(10, Dice::uid),
        resource: resource(dice),
        namespace: word(dice, &NAMESPACES),
        name: word(dice, &NAMES),
        name_contains: dice.sometimes(6, |dice| dice.of(&["A", "b"]).into()),
        link: dice.sometimes(4, |dice| dice.of(&links)),
        alive: dice.sometimes(4, Dice::span),
        deleted: dice.sometimes(4, Dice::span),
        terminating: dice.sometimes(4, Dice::span),
        without_events: dice.one_in(3),
        limit: dice.sometimes(3, |dice| dice.below(6)),
    }
}

fn request_filter(dice: &mut Dice) -> RequestFilter {
    let count = dice.below(8);
    RequestFilter {
        resource: resource(dice),
        namespace: word(dice, &NAMESPACES),
        name: word(dice, &["", "a", "c"]),
        subresource: dice.sometimes(5, |dice| dice.of(&["", "status"]).into()),
        user: word(dice, &USERS),
        verbs: dice.of(&[&[][..], &[], &WRITE_VERBS, &["delete", "get"], &["list"]]),
        failed: dice.sometimes(3, |dice| dice.one_in(2)),
        span: dice.span(),
        limit: dice.of(&[None, Some(Limit::First(count)), Some(Limit::Last(count))]),
    }
}

fn scan(dice: &mut Dice) -> Scan {
    Scan {
        span: dice.span(),
        resource: word(dice, &["pods", "widgets"]),
        namespace: word(dice, &NAMESPACES),
        name: word(dice, &NAMES),
        uid: dice.sometimes(8, Dice::uid),
        verbs: [word(dice, &VERBS), word(dice, &VERBS)].into_iter().flatten().collect(),
        user: word(dice, &USERS),
        failed: dice.sometimes(4, |dice| dice.one_in(2)),
        without_events: dice.one_in(3),
        bodies: dice.one_in(2),
        ..Scan::default()
    }
}
