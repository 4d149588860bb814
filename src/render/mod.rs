//! Prints answers: as text for people, or as JSON and YAML for programs.

mod following;
mod progress;

pub use following::follow;
pub use kinquest_daemon::imported::imported;
use kinquest_model::AnswerError;
use kinquest_model::question::ObjectQuestion;
pub use kinquest_present::terminal::*;
pub use kinquest_present::words::{counted, period};
use kinquest_present::{Detail, Document};
pub use progress::making_verdicts;
use serde::Serialize;

use crate::flags::Target;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Wide,
    Json,
    Yaml,
}

#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub struct OutputArgs {
    /// How to print the answer; wide is text with nothing left out
    #[arg(short = 'o', long = "output", value_enum, value_name = "FORMAT", default_value_t)]
    pub format: Format,
}

impl Format {
    /// Prints an answer, with `text` laying it out for people.
    pub fn print<T: Serialize>(self, answer: &T, text: impl FnOnce(&mut Page, &T)) -> anyhow::Result<()> {
        match self {
            Format::Json => print(&json(answer)?),
            Format::Yaml => print(&yaml(answer)?),
            Format::Text | Format::Wide => {
                let mut page = Page::new();
                page.wide = self == Format::Wide;
                text(&mut page, answer);
                page.print()
            }
        }
    }

    /// Prints an answer that has a document.
    pub fn show<T: Serialize>(
        self,
        answer: &T,
        present: impl Fn(&T, Detail) -> Document,
    ) -> anyhow::Result<()> {
        self.print(answer, |page, answer| _ = page.show(&present(answer, page.detail())))
    }

    /// Prints the answer for one object, or a list of them for a selector.
    pub fn print_each<T: Serialize>(
        self,
        target: &Target,
        ask: impl FnMut(&ObjectQuestion) -> Result<T, AnswerError>,
        present: impl Fn(&T, Detail) -> Document,
    ) -> anyhow::Result<Vec<T>> {
        let answers = target.questions().iter().map(ask).collect::<Result<Vec<T>, _>>()?;
        match target {
            Target::One(_) => self.show(&answers[0], present)?,
            Target::Selected(_) => self.show(&answers, |answers, detail| {
                Document(answers.iter().flat_map(|answer| present(answer, detail).0).collect())
            })?,
        }
        Ok(answers)
    }
}

fn json(value: &impl Serialize) -> anyhow::Result<String> {
    Ok(serde_json::to_string_pretty(value)? + "\n")
}

fn yaml(value: &impl Serialize) -> anyhow::Result<String> {
    Ok(serde_saphyr::to_string(value)?)
}
