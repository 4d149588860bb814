//! The generated histories of `tests/simulation`, held against a real API server and put through the binary.

mod agreement;
mod fidelity;
