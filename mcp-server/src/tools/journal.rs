//! The journal, a page at a time.

use contracts::journal::Entry;
use harness::{Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Call, Declared, Effect, declare};
use crate::long;

const DEFAULT_LIMIT: usize = 100;
const MOST: usize = 1000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Query {
    /// Only the entries of the thread with this name or id.
    thread: Option<String>,
    /// Only later entries: the `next` of the page before.
    #[serde(default)]
    after: u64,
    /// The most entries in a page, 100 by default.
    #[schemars(range(min = 1, max = MOST))]
    limit: Option<usize>,
    /// Also give the protocol frames between the target and the providers. They are many.
    #[serde(default)]
    frames: bool,
}

#[derive(Serialize, JsonSchema)]
struct Page {
    entries: Vec<Entry>,
    /// The `after` for the entries that follow these, now or later.
    next: u64,
    /// Whether some follow already.
    more: bool,
}

pub fn tool() -> Declared {
    declare(
        "read_journal",
        Effect::Looks,
        "Read what the fake providers did, oldest first: turns with the exact prompts received, steers, gates, shells, \
         tool calls and permission requests. Use it to find out why a wait expired.",
        read,
    )
}

async fn read(call: Call, query: Query) -> Result<Page> {
    let limit = query.limit.unwrap_or(DEFAULT_LIMIT);
    if !(1..=MOST).contains(&limit) {
        return Err(Error::Invalid(format!("`limit` must be from 1 to {MOST}")));
    }
    let director = call.director().await?;
    let wanted = |entry: &Entry| entry.seq > query.after && (query.frames || !entry.event.is_traffic());
    let mut entries = match &query.thread {
        Some(thread) => director.journal(Some(thread), 0, usize::MAX)?.into_iter().filter(wanted).collect(),
        None => director.stage().hub.journal(wanted),
    };
    // A page ends early, since an outline of it would have `next` pass over what was cut.
    let limit = limit.min(long::fitting(entries.iter().map(|entry| json!(entry).to_string().len() + 1)).max(1));
    let more = entries.len() > limit;
    entries.truncate(limit);
    Ok(Page { next: entries.last().map_or(query.after, |entry| entry.seq), entries, more })
}
