//! A file for each envelope. It recognises its own shape and hands on what is inside.

mod definition;
mod labels;
mod object;

use self::definition::Envelope;
use super::format::Format;

macro_rules! envelopes {
    ($($name:ident,)*) => {
        $(pub mod $name;)*
        /// From the most telling shape to the least.
        pub const ENVELOPES: &[Envelope] = &[$($name::ENVELOPE,)*];
    };
}

envelopes! {
    native,
    gke,
    dump,
    aks,
    eks,
    legacy,
    runtime,
    journald,
    stern,
    loki,
    elastic,
    otlp,
    // These take any object with a field of a common name.
    shipper,
    columns,
}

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
