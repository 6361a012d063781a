//! understudy's MCP tools: the director's verbs for a controller, and T3's thread tools over any back end.
//!
//! ```text
//! stdio ─────────────────────────► controller ─► tools ────────┐
//! HTTP ─► token ─► session ─┬────► controller                  ├─► director ─► target
//!                           └────► one thread ─► thread tools ─┘
//! ```
//!
//! This crate is a part of `t3-understudy` and has no stable API of its own.
//!
//! ```
//! let tools = t3_understudy_mcp_server::controller_tools();
//! assert!(tools.iter().any(|tool| tool.name == "start_thread"));
//! ```

mod acting;
mod desk;
mod handler;
mod keys;
mod server;
mod sessions;
pub mod thread_tools;
mod tools;

pub use self::{
    desk::Config,
    keys::Access,
    server::{Server, listen},
    tools::controller_tools,
};
