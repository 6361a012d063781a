//! understudy's built-in stand-in for T3.
