//! Looks for broken invariants on one target, or for differences between two, with no row written.
//!
//! ```text
//! palette ─► moves ─► walk ─► trace ─► signs ─► ledger ─► case: repeat, shrink, prove ─► finding
//!  ▲ ▲                          │                 ▲                  │
//!  │ └───── coverage, aim ◄─────┘                 └──── replays ◄────┘
//! repertoire: the build's own commands, methods and tools
//! ```
//!
//! There is no model of T3 here. A walk takes its next step from what the last target shows, and the other replays it.

mod aim;
mod case;
mod choice;
mod closing;
mod coverage;
mod declared;
mod finding;
mod hints;
mod kind;
mod lab;
mod lead;
mod ledger;
mod modes;
mod moves;
mod own;
mod palette;
mod payload;
mod plan;
mod random;
mod readings;
mod repertoire;
mod rules;
mod search;
mod servers;
mod shrink;
mod signs;
mod step;
mod trace;
mod walk;
mod walker;
mod way;
mod written;

pub use self::{
    aim::provider_of,
    hints::{Hints, Terms},
    plan::{Limit, Plan, Progress},
    rules::Invariants,
    search::explore,
    written::text as scenario_text,
};
