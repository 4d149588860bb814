//! A file for each envelope. It recognises its own shape and hands on what is inside.

mod aks;
mod columns;
mod definition;
pub mod dump;
pub mod eks;
mod elastic;
mod gke;
mod journald;
mod labels;
mod legacy;
pub mod loki;
pub mod native;
mod object;
mod otlp;
mod runtime;
mod shipper;
mod stern;

use self::definition::Envelope;
use super::format::Format;

/// From the most telling shape to the least.
pub const ENVELOPES: &[Envelope] = &[
    native::ENVELOPE,
    gke::ENVELOPE,
    dump::ENVELOPE,
    aks::ENVELOPE,
    eks::ENVELOPE,
    legacy::ENVELOPE,
    runtime::ENVELOPE,
    journald::ENVELOPE,
    stern::ENVELOPE,
    loki::ENVELOPE,
    elastic::ENVELOPE,
    otlp::ENVELOPE,
    // These take any object with a field of a common name.
    shipper::ENVELOPE,
    columns::ENVELOPE,
];

/// What all the envelopes declare in one of their fields.
pub fn declared(
    field: fn(&Envelope) -> &'static [&'static str],
) -> impl Iterator<Item = &'static str> + Clone {
    ENVELOPES.iter().flat_map(field).copied()
}

/// The formats that other crates can name. An envelope needs no entry here.
#[allow(non_upper_case_globals)]
impl Format {
    pub const Webhook: Format = native::WEBHOOK;
    pub const Openshift: Format = native::OPENSHIFT;
    pub const Legacy: Format = legacy::FORMAT;
    pub const Eks: Format = eks::FORMAT;
    pub const Gke: Format = gke::FORMAT;
    pub const Aks: Format = aks::FORMAT;
    pub const Loki: Format = loki::FORMAT;
    pub const Elastic: Format = elastic::FORMAT;
    pub const Otlp: Format = otlp::FORMAT;
    pub const Columns: Format = columns::FORMAT;
}
