//! The answer to `tree`.

use kinquest_model::answer::{Member, Tie, TieKind, Tree};

use crate::document::{Block, Row, Table, Text};
use crate::words::{period, state};
use crate::{Detail, Document, Setting, text};

pub fn tree(tree: &Tree, detail: Detail) -> Document {
    let setting = Setting::dated(detail).about(&tree.object);
    let row = |(member, branch): (&Member, String)| {
        [
            text![branch, setting.object(&member.object).strong_if(member.object == tree.object)],
            state(member.state),
            member.tie.as_ref().map(describe).into(),
            member.object.uid.as_ref().filter(|_| setting.is_wide()).into(),
            Text::joined(member.finalizers.iter().map(Text::name), ", "),
        ]
    };
    let rows = tree.members.iter().zip(branches(&tree.members)).map(row);
    let truncated = tree.truncated.then_some("The family is larger than this. Ask about one of its members.");
    let notes = truncated.into_iter().chain(tree.notes.iter().map(String::as_str));
    let mut document = Document::default();
    document.headline(format!("The family of {} at {}", tree.object, period(tree.at, tree.at)));
    document.add(Block::Table(Table::new(&["Object", "State", "Tie", "UID", "Finalizers"], rows)));
    document.rows(notes.map(|note| Row::new("Note", Text::marked(note))));
    document
}

/// The lines to the left of each member. Going upwards shows which levels have a member further down.
fn branches(members: &[Member]) -> Vec<String> {
    let mut continues: Vec<bool> = Vec::new();
    let mut drawn = Vec::new();
    for member in members.iter().rev() {
        continues.resize(member.depth.min(64) as usize, false);
        let mut branch = String::new();
        if let Some((own, above)) = continues.split_last_mut() {
            branch.extend(above.iter().map(|continues| if *continues { "│ " } else { "  " }));
            branch.push_str(if std::mem::replace(own, true) { "├ " } else { "└ " });
        }
        drawn.push(branch);
    }
    drawn.reverse();
    drawn
}

fn describe(tie: &Tie) -> String {
    let detail = tie.detail.as_deref().unwrap_or_default();
    match tie.kind {
        TieKind::Owner if detail == "controller" => "controlled".to_owned(),
        TieKind::Owner => "owned".to_owned(),
        TieKind::Reference => format!("named in {detail}"),
        TieKind::Referrer => format!("refers by {detail}"),
        TieKind::Label => format!("label {detail}"),
        TieKind::Namesake => "same name".to_owned(),
    }
}
