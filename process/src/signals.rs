//! The two signals that ask a command to stop.

use std::sync::atomic::{AtomicBool, Ordering};

use rustix::process::Signal;
use signal_hook::consts::{SIGINT, SIGTERM};
use tokio::signal::unix::{self, SignalKind};

/// Whether the command handles each of them itself.
static TAKES_INTERRUPT: AtomicBool = AtomicBool::new(false);
static TAKES_TERMINATE: AtomicBool = AtomicBool::new(false);

/// Runs `tidy` when a signal that the command does not handle is about to end the process.
pub fn before_dying(tidy: fn()) -> std::io::Result<()> {
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM])?;
    let is_taken =
        |signal| if signal == SIGINT { &TAKES_INTERRUPT } else { &TAKES_TERMINATE }.load(Ordering::SeqCst);
    let wait = move || {
        if let Some(signal) = signals.forever().find(|signal| !is_taken(*signal)) {
            tidy();
            signal_hook::low_level::emulate_default_handler(signal).ok();
        }
    };
    std::thread::Builder::new().name("signals".into()).spawn(wait).map(drop)
}

/// Once it has been made, inside a runtime, neither signal ends the process by itself.
pub struct Signals {
    interrupt: unix::Signal,
    terminate: unix::Signal,
}

impl Signals {
    pub fn listen() -> std::io::Result<Signals> {
        let signals =
            Signals { interrupt: Signals::interrupts()?, terminate: unix::signal(SignalKind::terminate())? };
        TAKES_TERMINATE.store(true, Ordering::SeqCst);
        Ok(signals)
    }

    /// For a command to which only Ctrl-C means something else.
    pub fn interrupts() -> std::io::Result<unix::Signal> {
        unix::signal(SignalKind::interrupt()).inspect(|_| TAKES_INTERRUPT.store(true, Ordering::SeqCst))
    }

    pub async fn next(&mut self) -> Signal {
        tokio::select! {
            _ = self.interrupt.recv() => Signal::INT,
            _ = self.terminate.recv() => Signal::TERM,
        }
    }
}
