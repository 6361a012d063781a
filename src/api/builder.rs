use std::{path::PathBuf, sync::Arc, time::Duration};

use contracts::yaml;
use harness::{
    director::Director,
    stage::{DEFAULT_TIMEOUT, StageConfig, Target, Uses},
};

use super::{
    binary,
    error::{Error, Result},
    runtime::HarnessRuntime,
    understudy::Understudy,
};

/// The protocol that the fakes speak.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Provider {
    /// Claude Code's stream-json.
    Claude,
    /// Codex's app-server.
    Codex,
    /// OpenCode 2's HTTP server.
    Opencode,
    /// The Agent Client Protocol.
    Acp,
}

/// The choices for an [`Understudy`], from [`Understudy::builder`].
#[derive(Clone, Debug)]
#[must_use = "nothing starts until `launch`"]
pub struct Builder {
    binary: Option<PathBuf>,
    target: String,
    from: Option<String>,
    provider: contracts::Provider,
    settings: String,
    timeout: Duration,
}

impl Understudy {
    /// Launches the built-in reference with the Claude fake.
    pub async fn launch() -> Result<Self> {
        Self::builder().launch().await
    }

    /// Chooses another binary, target, provider, setting or deadline.
    pub fn builder() -> Builder {
        Builder::new()
    }
}

impl Builder {
    pub(super) fn new() -> Self {
        let (target, provider) = ("builtin:after".into(), contracts::Provider::default());
        Self { binary: None, target, from: None, provider, settings: "{}".into(), timeout: DEFAULT_TIMEOUT }
    }

    /// The `understudy` executable. Without this it is `UNDERSTUDY_BIN`, or else the one on `PATH`.
    ///
    /// One whose version is not this crate's is refused.
    pub fn binary(self, path: impl Into<PathBuf>) -> Self {
        Self { binary: Some(path.into()), ..self }
    }

    /// The server: `builtin:after` (the default), `builtin:before`, an installed T3 checkout or a `t3` executable.
    pub fn target(self, target: impl Into<String>) -> Self {
        Self { target: target.into(), ..self }
    }

    /// An older build, on which the server begins. The step `restart: {upgrade: true}` hands its home to the target.
    pub fn upgrading_from(self, older: impl Into<String>) -> Self {
        Self { from: Some(older.into()), ..self }
    }

    /// The fake on which threads run. The default is Claude.
    pub fn provider(self, provider: Provider) -> Self {
        let provider = match provider {
            Provider::Claude => contracts::Provider::Claude,
            Provider::Codex => contracts::Provider::Codex,
            Provider::Opencode => contracts::Provider::Opencode,
            Provider::Acp => contracts::Provider::Acp,
        };
        Self { provider, ..self }
    }

    /// More of T3's settings, as a YAML or JSON map such as `continueThreadsAfterServerUpdate: true`.
    pub fn settings(self, settings: impl Into<String>) -> Self {
        Self { settings: settings.into(), ..self }
    }

    /// The deadline of each wait. The default is 30 s, and the server has twice as long to start.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Starts the server in a temporary home, and returns once it has found the fake ready.
    pub async fn launch(self) -> Result<Understudy> {
        let Self { binary, target, from, provider, settings, timeout } = self;
        let settings = yaml::parse(&settings).map_err(|mistake| Error::invalid(format!("the settings, {mistake}")))?;
        let target = Target::find(&target).and_then(|target| target.upgraded_from(from.as_deref()));
        let (binary, target) = (binary::find(binary)?, target.map_err(Error)?);
        if target.is_builtin() {
            eprintln!("understudy: {}", harness::report::words::NO_EVIDENCE);
        }
        let runtime = HarnessRuntime::new()?;
        let (uses, providers) = (Uses::of_a_session(&target), vec![provider]);
        let config = StageConfig { lanes: 0, target, binary, home: None, providers, settings, timeout, uses };
        let stage = runtime.set_stage(config)?;
        let started = runtime.run(async move {
            stage.start().await?;
            stage.model(provider).await?;
            Ok(Director::new(stage, Some(provider), None))
        });
        Ok(Understudy { director: Arc::new(started.await?), runtime })
    }
}
