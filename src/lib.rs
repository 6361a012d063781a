//! Drive T3 Code from a Rust test, with scripted fakes in place of its coding agents.
//!
//! An [`Understudy`] is one server in a temporary home. Each thread that it starts is *held* at the start of every
//! turn, until the test finishes that turn. An operation returns once its effect has been seen, so a test needs no sleeps.
//!
//! ```no_run
//! use understudy::{Clock, Message, Mode, Understudy};
//!
//! # async fn test() -> understudy::Result<()> {
//! let t3 = Understudy::launch().await?;
//! t3.start("T").await?;
//! t3.start("C").await?;
//! let sent = t3.send(Message::to("T").from("C").mode(Mode::Queue)).await?;
//! t3.finish("T").await?;
//!
//! let thread = t3.observe("T").await?;
//! assert_eq!(thread.runs[1].id, sent.run_id);
//! assert_eq!(thread.runs[1].sender.as_deref(), Some("C"));
//! assert_eq!(thread.runs[1].clock, Some(Clock::Continued));
//! # Ok(())
//! # }
//! ```
//!
//! The fakes are the `understudy` binary, which must have this crate's version: see [`Builder::binary`]. The default
//! target is the built-in reference, which is no evidence about T3: see [`Builder::target`].

#![deny(missing_docs)]

mod api;

pub use api::{
    builder::{Builder, Provider},
    error::{Error, ErrorKind, Result},
    message::{Delivery, Message, Mode, Sent},
    played::{Output, PlayState, Played},
    thread::{Clock, Run, Status, Thread},
    understudy::{Signal, Understudy},
};
