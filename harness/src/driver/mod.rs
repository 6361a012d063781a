//! All that knows T3's wire: payloads, SQL, command-line words and error shapes. The reference speaks the same.
//!
//! What T3 sends is kept whole, as JSON. [`records`] and [`events`] are typed views on top of it.

mod client;
pub mod command_line;
mod commands;
mod database;
mod dispatch;
pub mod errands;
pub mod events;
mod features;
mod http;
pub mod log;
pub mod meanings;
mod names;
pub mod page;
mod projection;
mod providers;
mod reach;
pub mod records;
mod refusals;
mod resuming;
mod rpc;
pub mod settings;
mod streams;
pub mod tools;
pub mod vocabulary;

pub use self::{
    client::Client,
    commands::{Command, Decision, LAUNCH, NewThread},
    database::Database,
    dispatch::Dispatched,
    features::Feature,
    http::Credential,
    names::ProductNames,
    projection::{Checkpoint, Planning},
    providers::{Model, Readiness},
    reach::reaches_further,
    refusals::{DIED, INTERRUPTED, crash_site, is_out_of_space, is_tag, is_undecodable},
    resuming::Resumed,
    streams::{Streamed, Streams},
};

pub fn new_id() -> String {
    uuid::Uuid::new_v4().to_string()
}
