//! What becomes of objects, as the rows that `impact` and `restore` share.

use kinquest_model::answer::{Effect, Step};

use super::finding;
use crate::document::{Document, Line, Row, Text};
use crate::{Setting, text, words};

/// How many lines of one row are in sight.
const MOST: usize = 6;
const MOST_IN_A_FOLD: usize = 500;

/// Rows whose lines may be too many for one screen.
pub(crate) type Lists = Vec<(&'static str, Vec<Line>)>;

pub(crate) fn lines(setting: Setting, effects: &[Effect]) -> Vec<Line> {
    effects.iter().map(|effect| line(setting, effect, Text::default())).collect()
}

/// `others` follows the object's name.
pub(crate) fn line(setting: Setting, effect: &Effect, others: Text) -> Line {
    let told = text![
        setting.object(&effect.object).strong(),
        others,
        ": ",
        setting.said(&effect.statement, &effect.reason)
    ];
    Line::tagged(told, words::confidence(effect.confidence))
}

pub(crate) fn steps(setting: Setting, steps: &[Step]) -> Vec<Line> {
    steps.iter().map(|step| finding::step(setting, step).into()).collect()
}

/// The first lines of each list, and where there are folds, the rest in those.
pub(crate) fn show(document: &mut Document, setting: Setting, lists: &Lists) {
    let row = |label, lines: &[Line], most| {
        let (shown, left_out) = setting.fit(lines, most);
        Row::list(label, shown.iter().cloned()).and(setting.left_out(left_out))
    };
    document.rows(lists.iter().map(|(label, lines)| row(*label, lines, MOST)));
    for (label, lines) in
        lists.iter().filter(|(_, lines)| setting.is_folded() && setting.fit(lines, MOST).1 > 0)
    {
        document.fold(label, format!("{label}: all {}", words::grouped(lines.len())), |fold| {
            fold.rows([row(*label, lines, MOST_IN_A_FOLD)]);
        });
    }
}
