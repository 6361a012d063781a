//! The types that understudy's parts share: script steps, hub messages, and T3's tools and RPC.
//!
//! This crate is a part of `t3-understudy` and has no stable API of its own.
//!
//! ```
//! use t3_understudy_contracts::script::{self, Step};
//!
//! let steps = script::parse("- say: hello").unwrap();
//! assert_eq!(steps, [Step::Say("hello".into())]);
//! ```

mod captures;
pub mod fault;
pub mod hub;
pub mod journal;
pub mod limits;
pub mod pattern;
mod provider;
pub mod rules;
pub mod script;
pub mod secrets;
mod short;
pub mod t3;
pub mod time;
mod tool_reply;
pub mod wire;
pub mod work;
pub mod yaml;

pub use provider::Provider;
pub use short::Short;

/// Locks `mutex`. A panic elsewhere must not stop clean-up, so poisoning is ignored.
pub fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// For `deserialize_with` on an `Option<Option<T>>`, to tell a null from a field that is absent.
pub fn present<'de, D: serde::Deserializer<'de>, T: serde::Deserialize<'de>>(field: D) -> Result<Option<T>, D::Error> {
    T::deserialize(field).map(Some)
}
