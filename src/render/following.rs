//! Prints how an answer changes, until the command is interrupted.

use std::time::{Duration, Instant};

use kinquest_model::AnswerError;
use kinquest_model::answer::ErrorKind;
use kinquest_present::{Detail, Document};
use serde::Serialize;

use super::{Format, note, print, stdout_was_closed, yaml};

const PAUSE: Duration = Duration::from_secs(1);
/// A slow question is followed by a rest this many times as long, to spare a server.
const REST: u32 = 4;

/// Asks again and again. A record that cannot be read for a while, as behind a server that restarts, is waited for.
pub fn follow<T>(
    mut ask: impl FnMut() -> Result<T, AnswerError>,
    mut tell: impl FnMut(T) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let (mut pause, mut is_failing) = (PAUSE, false);
    while !stdout_was_closed() {
        std::thread::sleep(pause);
        let began = Instant::now();
        let answer = ask();
        pause = (began.elapsed() * REST).clamp(PAUSE, PAUSE * 60);
        match answer {
            Ok(answer) => {
                is_failing = false;
                tell(answer)?;
            }
            Err(error) if error.kind != ErrorKind::Failed => return Err(error.into()),
            Err(error) if !std::mem::replace(&mut is_failing, true) => {
                note(&format!("{error}; trying again"))
            }
            Err(_) => {}
        }
    }
    Ok(())
}

impl Format {
    /// In JSON a line for each change, and in YAML a document.
    pub fn stream<T: Serialize>(
        self,
        changes: &[T],
        present: impl Fn(Detail) -> Document,
    ) -> anyhow::Result<()> {
        match self {
            Format::Json => changes.iter().try_for_each(|it| print(&(serde_json::to_string(it)? + "\n"))),
            Format::Yaml => changes.iter().try_for_each(|it| print(&format!("---\n{}", yaml(it)?))),
            Format::Text | Format::Wide => self.show(&(), |(), detail| present(detail)),
        }
    }
}
