//! For each rule, a scene in which it fires and a look-alike in which it stays quiet.

mod churn;
mod finalizers;
mod halts;
mod handlers;
mod indirect;
mod losses;
mod ordinary;
mod platform;
mod refusals;
mod rivals;
