//! understudy's MCP tools: the operations for a controller, and T3's thread tools over any back end.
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
//! use t3_understudy_mcp_server::{Toolset, controller_tools};
//!
//! let tools = controller_tools(Toolset::Core);
//! assert!(tools.iter().any(|tool| tool.name == "start_thread"));
//! ```

mod acting;
mod handler;
mod keys;
mod long;
mod passing;
mod server;
mod service;
mod sessions;
pub mod thread_tools;
mod tools;

pub use self::{
    keys::Access,
    server::{Server, listen},
    service::{Config, Toolset},
    tools::controller_tools,
};
