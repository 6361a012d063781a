//! The public API. It has its own copy of each type, so that the harness stays free to change.

mod backstage;
mod binary;
pub mod builder;
pub mod error;
pub mod message;
pub mod played;
pub mod thread;
pub mod verbs;
