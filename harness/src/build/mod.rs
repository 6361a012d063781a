//! What a checkout says of itself: its product's names, and the contracts of its commands, methods, projection and tools.
//!
//! ```text
//! its source, as text ─► spellings ─┐
//!                                   ├─► naming ─► the names that it is started and driven by
//! its modules, in Node ─► contracts ┘
//!                             └─► checks of a scenario, and `understudy contracts`
//! ```

mod contracts;
mod naming;
mod schema;
mod spellings;

pub use self::{
    contracts::{Contracts, Entry},
    naming::names,
    schema::{Schema, near},
    spellings::Spellings,
};
use crate::driver::ProductNames;

pub struct Build {
    pub names: ProductNames,
    pub contracts: Contracts,
}
