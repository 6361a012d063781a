//! Looks for broken invariants on one target, or for differences between two, with no row written.
//!
//! ```text
//! palette ─► moves ─► walk ─► trace ─► signs ─► ledger ─► case: repeat, shrink, prove ─► finding
//!    ▲                          │                 ▲                  │
//!    └──────── coverage ◄───────┘                 └──── replays ◄────┘
//! ```
//!
//! There is no model of T3 here. A walk takes its next step from what the last target shows, and the other replays it.

mod case;
mod choice;
mod closing;
mod coverage;
mod finding;
mod kind;
mod lab;
mod lead;
mod ledger;
mod moves;
mod own;
mod palette;
mod plan;
mod rules;
mod search;
mod servers;
mod shrink;
mod signs;
mod step;
mod trace;
mod walk;
mod written;

pub use self::{
    plan::{Limit, Plan, Progress},
    rules::Invariants,
    search::explore,
};
