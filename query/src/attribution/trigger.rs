//! What made Kubernetes, a sync tool or an operator delete something.

use std::rc::Rc;
use std::time::Duration;

use kinquest_model::answer::{Fact, Mechanism, Statement};
use kinquest_model::{Request, Span, Time, say};

use super::cascade::Cascades;
use super::deletions::Deletions;
use super::edits::{Deed, MAX_SEARCHED};
use super::motives::{Hop, Motive, Motives};
use super::platform::Platform;
use super::telling::{deletion_deed, when_deleted};
use super::tracking::{Release, Tracker, Trackers};
use crate::lives::{
    Creations, Life, Remarks, Said, Ties, cite_state, has_any, is_named_by_own_label, sounds_like_failure,
    words,
};
use crate::record::{Reading, SECOND};

/// A sync tool may note the revision that it applied this long after pruning.
const REPORTING: Duration = Duration::from_secs(60);
const SYNC: Duration = Duration::from_secs(600);

pub struct Triggers {
    pub creations: Rc<Creations>,
    pub ties: Rc<Ties>,
    pub remarks: Rc<Remarks>,
    pub deletions: Rc<Deletions>,
    pub trackers: Rc<Trackers>,
    pub motives: Rc<Motives>,
    pub cascades: Rc<Cascades>,
    pub platform: Rc<Platform>,
}

impl Triggers {
    /// Its own motive, or else that of the first deletion of its cascade.
    pub fn of(&self, life: &Rc<Life>) -> Option<Statement> {
        let cascade = self.cascades.of(life);
        let own = self.own(life).map(|motive| motive.statement);
        let first = cascade.first().filter(|first| *first != life);
        let inherited = first.and_then(|first| Some((first, self.own(first)?.statement)));
        match (own, inherited) {
            (own, None) => own,
            (own, Some((first, motive))) => {
                let began = say!(
                    "{} was deleted {}, because {}",
                    &first.object,
                    when_deleted(&self.deletions, first),
                    motive
                );
                Some(match own.filter(|_| cascade.len() > 2) {
                    Some(own) => say!("{}; {}", own, began),
                    None => began,
                })
            }
        }
    }

    fn own(&self, life: &Life) -> Option<Motive> {
        self.platform.motive(life).or_else(|| self.of_tool(life)).or_else(|| self.of_controller(life))
    }

    /// For what a sync tool deleted: what tracked it, and what changed there.
    pub fn of_tool(&self, life: &Life) -> Option<Motive> {
        let request = self.deletions.of(life)?.request.clone()?;
        let release = self.trackers.release(life, &request).map(|it| release_motive(&it, &request));
        let Some(tracker) = self.trackers.of(life, &request) else { return release };
        let (at, object) = (request.received, &tracker.life.object);
        let tracks = |link| Hop::new(object, Mechanism::Tracking, link);
        let mut motive = if self.deletions.asked_at(&tracker.life).is_some_and(|asked| asked <= at) {
            let when = when_deleted(&self.deletions, &tracker.life);
            Motive {
                statement: say!("{}, which tracked it, was deleted {}", object, when.clone()),
                deed: deletion_deed(&self.deletions, &tracker.life),
                path: vec![tracks(say!("tracked it, and was deleted {}", when))],
                evidence: self.deletions.cite_deletion(&tracker.life),
            }
        } else if let Some((source, deed)) = self.motives.change_behind_sync(&tracker.life, life, at) {
            let is_own = source == tracker.life;
            let mut motive = self.motives.trace(
                &source,
                deed,
                if is_own { Mechanism::Tracking } else { Mechanism::Reference },
            );
            motive.path.extend((!is_own).then(|| tracks(say!("tracked it"))));
            Motive { statement: say!("{} no longer had it once {}", object, motive.statement), ..motive }
        } else {
            let moved = self.new_revision(&tracker, life, at);
            let statement = match &moved {
                Some(deed) => say!(
                    "{} no longer had it once its source moved to another revision ({})",
                    object,
                    deed.what()
                ),
                None => say!(
                    "{} no longer had it; the record shows no change to that, so look in its source",
                    object
                ),
            };
            let evidence = moved.and_then(|deed| deed.citation).into_iter().collect();
            Motive { statement, deed: None, path: vec![tracks(say!("tracked it"))], evidence }
        };
        motive.statement = motive.statement.and(release.map(|it| say!("; {}", it.statement)));
        Some(motive)
    }

    fn new_revision(&self, tracker: &Tracker, life: &Life, at: Time) -> Option<Deed> {
        let alterations = self.motives.edits.within(
            &tracker.life,
            Span::new((at - SYNC).max(life.born), at + REPORTING),
            MAX_SEARCHED,
        );
        let moves = alterations.iter().filter_map(|alteration| {
            let field = tracker.revision_fields.iter().find_map(|path| alteration.field(path));
            Some((alteration, field.filter(|it| it.before.is_some() && it.after.is_some())?))
        });
        let (alteration, field) =
            moves.min_by_key(|(it, _)| (it.revision.time.micros() - at.micros()).abs())?;
        Some(self.motives.edits.deed(&tracker.life, alteration, [field]))
    }

    /// For what an operator deleted from under a live owner, and what `kubectl apply` pruned.
    pub fn of_controller(&self, life: &Life) -> Option<Motive> {
        let request = self.deletions.of(life)?.request.clone().filter(|it| it.platform_part().is_none())?;
        if let Some(apply) = self.trackers.applying(life, &request) {
            let statement = say!(
                "it was probably pruned by `kubectl apply --prune`, which had just applied others with its labels"
            );
            return Some(Motive {
                evidence: vec![apply.cite(&self.ties.record.kinds().reference(&apply.key, ""))],
                ..statement.into()
            });
        }
        let at = request.is_controller().then_some(request.received)?;
        if self.trackers.tool(&request).is_some() || self.cascades.parent(life).is_some() {
            return None;
        }
        // Only the controller that made it is known to follow its parent's wishes.
        let is_maker = self.creations.of(life).is_none_or(|it| it.username() == request.username());
        let owners = self.ties.owners(life, at);
        let mut labelled = self.ties.label_parents(life);
        labelled.retain(|it| is_named_by_own_label(life, it));
        let parents = owners
            .iter()
            .map(|it| (it, Mechanism::Owner))
            .chain(labelled.iter().map(|it| (it, Mechanism::Label)));
        let changed =
            parents.filter(|(it, _)| is_maker && it.is_live_at(at)).find_map(|(parent, mechanism)| {
                let deed = self
                    .motives
                    .change_behind(parent, life, at, false)
                    .or_else(|| self.motives.switch_behind(parent, life, at))?;
                (deed.request.is_none() || deed.at <= at).then(|| self.motives.trace(parent, deed, mechanism))
            });
        let deselected = || {
            let mut live = owners.iter().chain(&labelled).filter(|it| is_maker && it.is_live_at(at));
            live.find_map(|parent| self.motives.deselection(parent, life, at))
        };
        changed.or_else(deselected).or_else(|| self.announced(life, &owners, at))
    }

    /// What a controller said of a deletion as it made it, in an Event on the object or on an owner.
    fn announced(&self, life: &Life, owners: &[Rc<Life>], at: Time) -> Option<Motive> {
        const SIGNS: [&str; 9] =
            ["delet", "remov", "prun", "disrupt", "terminat", "expir", "replac", "recreat", "evict"];
        let around = Span::new(at - SECOND * 5, at + SECOND);
        let mut own = self.remarks.events_said(life, around);
        own.retain(|it| it.remark.speaker.as_deref() != Some("kubelet"));
        let above = owners.iter().flat_map(|it| self.remarks.events_said(it, around));
        let above = above.filter(|it| words(&it.remark.message).any(|word| word == life.key.name));
        let is_announcement = |it: &Said| {
            around.contains(it.remark.from)
                && has_any(&format!("{} {}", it.remark.reason, it.remark.message), &SIGNS)
                && !sounds_like_failure(&it.remark.reason)
        };
        let said = own.into_iter().chain(above).find(is_announcement)?;
        Some(Motive {
            statement: say!("its controller meant to: {}", said.quoted()),
            evidence: vec![said.citation],
            ..Motive::default()
        })
    }
}

fn release_motive(release: &Release, request: &Rc<Request>) -> Motive {
    let name =
        if release.name.is_empty() { say!("a release") } else { say!("the release {}", &release.name) };
    let user = Fact::user(request.username());
    let during = release.work.as_ref().map(|(_, revision, operation)| {
        say!("the {} of {} (revision {}) by {}", operation, name.clone(), revision, user)
    });
    let statement = match (&release.hook, during) {
        (Some(hook), Some(during)) => say!("it is a {} hook, which was cleaned up in {}", hook, during),
        (Some(hook), None) => say!("it is a {} hook of {}, which was cleaned up", hook, name),
        (None, Some(during)) if release.is_removal => say!("it went with {}", during),
        (None, Some(during)) => say!("it was dropped in {}", during),
        (None, None) => say!("it belonged to {}, whose revisions are not in the record", name),
    };
    let Some((record, revision, operation)) = &release.work else { return statement.into() };
    Motive {
        statement,
        deed: None,
        path: vec![Hop::new(
            &record.object,
            Mechanism::Tracking,
            say!("records the {} at revision {}", operation, revision),
        )],
        evidence: Vec::from_iter(cite_state(
            record,
            format!("revision {revision} of the release {}", release.name),
        )),
    }
}
