//! Whether a raw command or call keeps to a row's own threads and project.

use serde_json::{Map, Value};

/// The first words of the methods that change nothing.
const READS: [&str; 4] = ["get", "list", "search", "subscribe"];

/// Whether T3 may change something else for this payload. `method` is none for a command.
pub fn reaches_further(method: Option<&str>, names_thread: bool, payload: &Map<String, Value>) -> bool {
    let verb = method.and_then(|method| method.rsplit('.').next()).unwrap_or_default();
    let mut subjects = Vec::new();
    find_subjects(payload, &mut subjects);
    let is_own =
        |id: &&Value| id.is_null() || id.as_str().is_some_and(|id| id.starts_with('$') && !id.starts_with("$$"));
    let names_own = names_thread || subjects.iter().any(|id| id.is_string());
    let is_read = READS.iter().any(|read| verb.starts_with(read));
    !(is_read || names_own && subjects.iter().all(is_own))
}

fn find_subjects<'a>(fields: &'a Map<String, Value>, found: &mut Vec<&'a Value>) {
    for (name, value) in fields {
        let name = name.to_lowercase();
        found.extend(["threadid", "projectid"].iter().any(|end| name.ends_with(end)).then_some(value));
        value.as_object().inspect(|inner| find_subjects(inner, found));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_read_or_a_payload_about_named_threads_keeps_to_the_row() {
        for (method, names_thread, payload, reaches) in [
            (None, true, json!({"title": "x"}), false),
            (None, false, json!({"sourceThreadId": "$T", "targetThreadId": "$F"}), false),
            (Some("server.getConfig"), false, json!({}), false),
            (Some("terminal.open"), false, json!({"threadId": "$T"}), false),
            (None, true, json!({"threadId": "theirs"}), true),
            (None, true, json!({"threadId": "$$theirs"}), true),
            (None, true, json!({"sourcePlanRef": {"threadId": "theirs"}}), true),
            (None, false, json!({"projectId": null}), true),
            (Some("server.updateSettings"), false, json!({"patch": {}}), true),
        ] {
            assert_eq!(reaches_further(method, names_thread, payload.as_object().unwrap()), reaches, "{payload}");
        }
    }
}
