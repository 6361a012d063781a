//! An edit as `git diff` would show it.

use sha1::{Digest, Sha1};

use crate::engine::Change;

fn blob_id(text: &str) -> String {
    format!("{:x}", Sha1::digest(format!("blob {}\0{text}", text.len())))
}

pub fn git_diff(change: &Change) -> String {
    let name = change.file.name.trim_start_matches("./");
    let (mode, old_id, old_name) = match &change.before {
        Some(before) if *before == change.after => return String::new(),
        Some(before) => ("", blob_id(before), format!("a/{name}")),
        None => ("new file mode 100644\n", "0".repeat(40), "/dev/null".to_owned()),
    };
    let (new_id, hunks) = (blob_id(&change.after), change.hunks());
    format!("diff --git a/{name} b/{name}\n{mode}index {old_id}..{new_id}\n--- {old_name}\n+++ b/{name}\n{hunks}")
}
