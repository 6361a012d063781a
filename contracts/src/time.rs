//! Lengths and points of time, as files and protocols write them.

use std::{
    borrow::Cow,
    fs::{self, File},
    io,
    os::unix::fs::FileExt,
    path::Path,
    sync::{Arc, LazyLock},
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

/// A length of time with its unit, such as `250ms`, `20s` or `2m`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Period(pub Duration);

impl TryFrom<String> for Period {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        humantime::parse_duration(&text)
            .map(Self)
            .map_err(|error| format!("`{text}` is not a length of time such as 250ms or 20s: {error}"))
    }
}

impl From<Period> for String {
    fn from(period: Period) -> Self {
        humantime::format_duration(period.0).to_string()
    }
}

impl JsonSchema for Period {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Period".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "pattern": "^[0-9]", "examples": ["250ms", "20s"]})
    }
}

/// The variable that gives a fake the file of a [`Clock`] to follow.
pub const CLOCK_VAR: &str = "UNDERSTUDY_CLOCK";

/// The real clock, or one that is ahead of it by the milliseconds in a file: eight bytes, the least first.
#[derive(Clone, Default)]
pub struct Clock(Option<Arc<File>>);

impl Clock {
    /// Makes the file, for a clock that has not been moved.
    pub fn create(path: &Path) -> io::Result<Self> {
        fs::write(path, 0_u64.to_le_bytes())?;
        Ok(Self(Some(File::open(path)?.into())))
    }

    pub fn shift_ms(&self) -> u64 {
        let mut bytes = [0; 8];
        self.0
            .as_ref()
            .and_then(|file| file.read_exact_at(&mut bytes, 0).ok())
            .map_or(0, |()| u64::from_le_bytes(bytes))
    }

    /// Milliseconds since the Unix epoch.
    pub fn now_ms(&self) -> u64 {
        to_ms(SystemTime::now()) + self.shift_ms()
    }
}

/// Milliseconds since the Unix epoch, by the clock that this process was given.
pub fn now_ms() -> u64 {
    static GIVEN: LazyLock<Clock> =
        LazyLock::new(|| Clock(std::env::var_os(CLOCK_VAR).and_then(|path| File::open(path).ok()).map(Arc::new)));
    GIVEN.now_ms()
}

/// A time in milliseconds as `2026-01-02T03:04:05.678Z`.
pub fn iso(ms: u64) -> String {
    humantime::format_rfc3339_millis(UNIX_EPOCH + Duration::from_millis(ms)).to_string()
}

/// The reverse of [`iso`].
pub fn parse_iso(text: &str) -> Option<u64> {
    humantime::parse_rfc3339(text).ok().map(to_ms)
}

fn to_ms(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64
}
