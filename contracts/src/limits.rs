//! The sizes past which input is refused.

/// Bytes in a script, a rules file or a scenario file.
pub const FILE_BYTES: usize = 1 << 20;
/// Levels of nesting in one of those.
pub const DEPTH: usize = 32;
/// Steps in one of those, once aliases are expanded.
pub const STEPS: usize = 10_000;
/// Bytes in one protocol line.
pub const LINE_BYTES: usize = 64 << 20;
