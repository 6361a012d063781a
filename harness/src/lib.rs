//! Drives a T3 server, real or built in, through fake providers, and judges what it does.
//!
//! Each module uses only those below it:
//!
//! ```text
//! prove
//! explore
//! run
//! report
//! results
//! difference
//! scenario   director
//! check
//! history
//! operation   stage   register
//! build   change
//! driver   hub   expression   probe
//! browser
//! process   polling
//! error
//! verdict
//! ```
//!
//! This crate is a part of `t3-understudy` and has no stable API of its own.
//!
//! ```
//! use t3_understudy_harness::scenario::Scenario;
//!
//! let mistake = Scenario::parse("id: typo\nsteps:\n- start: Target\n- finish: Traget").unwrap_err();
//! assert_eq!(mistake.line, 4);
//! assert!(mistake.message.contains("did you mean `Target`?"));
//! ```

pub mod browser;
pub mod build;
pub mod change;
pub mod check;
pub mod difference;
pub mod director;
pub mod driver;
mod error;
pub mod explore;
pub mod expression;
pub mod history;
pub mod hub;
pub mod operation;
pub mod polling;
pub mod probe;
pub mod process;
pub mod prove;
pub mod register;
pub mod report;
pub mod results;
pub mod run;
pub mod scenario;
pub mod stage;
pub mod verdict;

pub use error::{Error, Result};
