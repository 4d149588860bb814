//! Counts bytes for the progress bar and for the limit on expansion.

use std::cell::Cell;
use std::io::{self, Read, Seek};
use std::sync::atomic::Ordering;

use super::limits;
use super::options::Progress;

/// Counts what one input holds against all that it unpacks to, through every layer.
pub struct Meter<'a> {
    progress: &'a Progress,
    packed: Cell<u64>,
    unpacked: Cell<u64>,
}

pub struct Metered<'a, R> {
    inner: R,
    meter: &'a Meter<'a>,
    is_source: bool,
}

impl<'a> Meter<'a> {
    pub fn new(progress: &'a Progress) -> Meter<'a> {
        Meter { progress, packed: Cell::new(0), unpacked: Cell::new(0) }
    }

    pub fn source<R>(&'a self, inner: R) -> Metered<'a, R> {
        Metered { inner, meter: self, is_source: true }
    }

    pub fn expansion<R>(&'a self, inner: R) -> Metered<'a, R> {
        Metered { inner, meter: self, is_source: false }
    }

    pub fn check(&self) -> io::Result<()> {
        if self.unpacked.get() <= limits::EXPANSION_ALLOWANCE + self.packed.get() * limits::EXPANSION_RATIO {
            return Ok(());
        }
        Err(io::Error::other(format!(
            "it unpacks to over {} times its size; if it is what you expect, unpack it yourself and pipe it in",
            limits::EXPANSION_RATIO
        )))
    }
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.meter.check()?;
        let length = self.inner.read(buffer)?;
        if self.is_source {
            self.meter.progress.read.fetch_add(length as u64, Ordering::Relaxed);
        }
        let count = if self.is_source { &self.meter.packed } else { &self.meter.unpacked };
        count.set(count.get() + length as u64);
        Ok(length)
    }
}

impl<R: Seek> Seek for Metered<'_, R> {
    fn seek(&mut self, to: io::SeekFrom) -> io::Result<u64> {
        self.inner.seek(to)
    }
}
