//! Threads and their items, in pages. A cursor is the id of its page's first entry.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{history::History, server::Server};
use crate::surface::lacks;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Paging {
    cursor: Option<Value>,
    limit: Option<usize>,
    sort_direction: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Filter {
    archived: Option<bool>,
    cwd: Option<Folders>,
    search_term: Option<String>,
    sort_key: Option<String>,
    source_kinds: Option<Vec<String>>,
    parent_thread_id: Option<String>,
    included_thread_ids: Option<Vec<String>>,
    excluded_thread_ids: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Folders {
    One(PathBuf),
    Several(Vec<PathBuf>),
}

impl Paging {
    /// One page of `oldest_first`, each entry of which comes with its id.
    fn page(&self, mut oldest_first: Vec<(Value, Value)>, default_direction: &str) -> Result<Value, String> {
        if self.sort_direction.as_deref().unwrap_or(default_direction) == "desc" {
            oldest_first.reverse();
        }
        let start = match &self.cursor {
            Some(Value::Object(_)) => return Err(lacks("a cursor that is an item's anchor")),
            Some(cursor) => oldest_first
                .iter()
                .position(|(id, _)| id == cursor)
                .ok_or_else(|| format!("invalid cursor: {cursor}"))?,
            None => 0,
        };
        let (rest, limit) = (&oldest_first[start..], self.limit.unwrap_or(usize::MAX).max(1));
        let cursor = |index: usize| rest.get(index).map(|(id, _)| id);
        let data: Vec<_> = rest.iter().take(limit).map(|(_, entry)| entry).collect();
        Ok(json!({"data": data, "nextCursor": cursor(limit), "backwardsCursor": cursor(0)}))
    }
}

impl Filter {
    fn admits(&self, history: &History) -> bool {
        let has = |list: &Option<Vec<String>>, id: &str| list.as_ref().map(|list| list.iter().any(|it| it == id));
        let is_of_kind = match (&self.parent_thread_id, self.source_kinds.as_deref().unwrap_or_default()) {
            (Some(_), _) => history.parent == self.parent_thread_id,
            (_, []) => history.parent.is_none() && !history.is_from_exec,
            (_, kinds) if history.parent.is_some() => {
                kinds.iter().any(|kind| kind == "subAgent" || kind == "subAgentThreadSpawn")
            }
            (_, kinds) => kinds.iter().any(|kind| kind == history.source()),
        };
        let is_in_folder = match &self.cwd {
            Some(Folders::One(folder)) => *folder == history.cwd,
            Some(Folders::Several(folders)) => folders.contains(&history.cwd),
            None => true,
        };
        let title = history.name.as_deref().unwrap_or(history.preview());
        is_of_kind
            && is_in_folder
            && history.archived == self.archived.unwrap_or(false)
            && self.search_term.as_ref().is_none_or(|term| title.contains(term))
            && has(&self.included_thread_ids, &history.id) != Some(false)
            && has(&self.excluded_thread_ids, &history.id) != Some(true)
    }
}

impl Server {
    pub fn stored_threads(&self) -> impl Iterator<Item = History> {
        let store = &self.wire.host.store;
        store.ids().filter_map(|id| History::load(store, &id).ok())
    }

    pub fn list_threads(&self, filter: &Filter, paging: &Paging) -> Result<Value, String> {
        let mut threads: Vec<_> = self.stored_threads().filter(|history| filter.admits(history)).collect();
        threads.sort_by_key(|history| match filter.sort_key.as_deref() {
            Some("updated_at" | "recency_at") => history.updated_ms(),
            _ => history.created_at,
        });
        let entries = threads.iter().map(|history| (json!(history.id), self.view(history, false))).collect();
        let mut page = paging.page(entries, "desc")?;
        let is_shown =
            |history: &&History| page["data"].as_array().is_some_and(|it| it.iter().any(|it| it["id"] == history.id));
        let states: Map<_, _> = threads.iter().filter(is_shown).map(|it| (it.id.clone(), it.read_state())).collect();
        page["readStates"] = states.into();
        Ok(page)
    }
}

impl History {
    pub fn list_items(&self, turn_id: Option<&str>, paging: &Paging) -> Result<Value, String> {
        let turns = self.turns.iter().filter(|turn| turn_id.is_none_or(|id| turn.id == id));
        let entries = turns.flat_map(|turn| {
            turn.items.iter().map(|item| {
                let entry = json!({"turnId": turn.id, "item": item, "startedAtMs": item["startedAtMs"],
                                   "completedAtMs": item["completedAtMs"]});
                (item["id"].clone(), entry)
            })
        });
        paging.page(entries.collect(), "asc")
    }
}
