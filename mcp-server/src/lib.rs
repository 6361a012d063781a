//! understudy's MCP tools.
