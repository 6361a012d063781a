//! How two builds differed over the same steps, in all that a user, an agent or a provider can see.
//!
//! ```text
//! director ─► watcher ─► recording ─┐
//!                                   ├─► between ─► differences ─► groups, one for each cause
//! director ─► watcher ─► recording ─┘
//! ```
//!
//! Nothing is left out by its name. What differs between equal runs is told by its form, and compared by what it
//! means: an id by where else it stands, and a time by which other times it equals and precedes.

mod comparing;
mod files;
mod found;
mod groups;
mod node;
mod order;
mod pages;
mod pairing;
mod recording;
mod spot;
mod times;
mod watcher;

pub use self::{
    comparing::between,
    found::{Aspect, Difference},
    groups::{Group, groups},
    recording::{Recording, Subject},
    spot::Spot,
    times::During,
    watcher::{Watcher, next_millisecond},
};

#[cfg(test)]
mod tests;
