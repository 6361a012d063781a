//! The npm package starts us from a script, which cannot pass on that it was killed.

use std::time::Duration;

use nix::{
    sys::signal::{Signal, raise},
    unistd::getppid,
};

/// The script's pid.
const VAR: &str = "UNDERSTUDY_LAUNCHER";

pub fn is_our_parent() -> bool {
    std::env::var(VAR) == Ok(getppid().to_string())
}

/// If the script has started us, calls `then` on another thread once it has gone.
pub fn follow(then: impl FnOnce() + Send + 'static) {
    if is_our_parent() {
        std::thread::spawn(|| {
            while is_our_parent() {
                std::thread::sleep(Duration::from_millis(20));
            }
            then();
        });
    }
}

/// A host that kills the script means to kill the provider.
pub fn die_with_it() {
    follow(|| raise(Signal::SIGKILL).unwrap_or_default());
}
