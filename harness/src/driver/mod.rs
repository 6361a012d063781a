//! All that knows T3's wire: payloads, SQL, command-line words and error shapes. The reference speaks the same.
//!
//! What T3 sends is kept whole, as JSON. [`records`] and [`events`] are typed views on top of it.

mod client;
pub mod command_line;
mod commands;
mod database;
pub mod events;
mod http;
mod providers;
pub mod records;
mod rpc;
pub mod settings;
mod streams;
pub mod tools;

pub use self::{
    client::Client,
    commands::{Command, NewThread},
    database::Database,
    providers::Readiness,
    streams::{Streamed, Streams},
};

pub fn new_id() -> String {
    uuid::Uuid::new_v4().to_string()
}
