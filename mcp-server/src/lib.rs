//! understudy's MCP tools.

pub mod thread_tools;
