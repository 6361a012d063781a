//! The public API. It has its own copy of each type, so that the harness stays free to change.

mod binary;
pub mod builder;
mod checked;
pub mod error;
pub mod message;
pub mod played;
mod runtime;
pub mod thread;
pub mod understudy;
