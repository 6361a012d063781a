//! Handing a home from an older build to the one under test.

use contracts::lock;
use nix::sys::signal::Signal;

use super::Stage;
use crate::{Error, Result};

impl Stage {
    pub const NO_OLDER_BUILD: &str = "`upgrade` needs an older build to begin on. Name it with --from";

    /// Whether the older build still has the home.
    pub fn is_on_older_build(&self) -> bool {
        self.home.older().is_some()
    }

    /// Returns whether SIGTERM had to be escalated. A build that does not start on the older one's home is at fault.
    pub(crate) async fn upgrade(&self, signal: Signal) -> Result<bool> {
        let escalated = self.stop_server(signal).await?;
        self.home.upgrade(&self.config)?;
        lock(&self.models).values_mut().for_each(|model| *model = Default::default());
        match self.start_server().await {
            Err(Error::Target(why)) => Err(Error::Unexpected(format!("on the older build's home, {why}"))),
            started => started.map(|()| escalated),
        }
    }
}
