//! Drives a T3 server, real or built in, through fake providers, and judges what it does.
//!
//! ```text
//! run ─► scenario ─► director ─► stage ─┬─ t3: HTTP, WebSocket and SQLite
//!                                       ├─ hub: the fakes' held turns, gates and journal
//!                                       └─ target and process: the isolated server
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

pub mod director;
mod error;
pub mod hub;
pub mod process;
pub mod report;
pub mod results;
pub mod run;
pub mod scenario;
pub mod stage;
mod t3;
pub mod target;

pub use error::{Error, Result};
