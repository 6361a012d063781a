//! Reading the server's log. An entry begins with `[time] LEVEL (#fiber): `, and has its fields on the lines below.

use std::sync::LazyLock;

use contracts::t3::model::ThreadId;
use regex::Regex;

use super::refusals::without_long_ids;

/// How many characters of an entry are given.
const MOST: usize = 900;

static HEAD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m-u)^\[[0-9:.]+\] (?<level>[A-Z]+) \(#[0-9]+\)").expect("the pattern is a constant")
});

/// The last warning or error that is about a thread, in a line, without its stacks and ids.
pub fn trouble_of(log: &str, thread: &ThreadId) -> Option<String> {
    // The ids that T3 builds from a thread's have its colons escaped.
    let mark = thread.0.rsplit(':').next()?;
    let (heads, mut end) = (Vec::from_iter(HEAD.captures_iter(log)), log.len());
    let entry = heads.iter().rev().find_map(|head| {
        let whole = head.get_match();
        let entry = &log[whole.end()..std::mem::replace(&mut end, whole.start())];
        (["WARN", "ERROR", "FATAL"].contains(&&head["level"]) && entry.contains(mark)).then_some(entry)
    })?;
    let plain = entry.lines().map(|line| {
        let line = line.trim_end_matches(" +").trim_end_matches(['\'', '"', '`']).trim_end_matches("\\n");
        line.trim_matches([' ', ':', ',', '\'', '"', '`', '{', '}'])
    });
    let says_something = |line: &&str| {
        !line.is_empty() && !line.starts_with("at ") && !line.split(':').next().is_some_and(|key| key.ends_with("Id"))
    };
    let words = without_long_ids(&plain.filter(says_something).collect::<Vec<_>>().join("; "));
    Some(format!("{words:.MOST$}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOG: &str = r"[10:00:00.001] WARN (#1): It failed
  {
    effectId: 'effect:thread%3Aone',
    error: 'StartError: \n' +
      '    at file:///worker.ts:1:2\n' +
      '  [cause]: No repository.\n' +
  }
[10:00:00.002] DEBUG (#2): All is well
  { threadId: 'thread:one' }
[10:00:00.003] DEBUG (#2): All is well
  { threadId: 'thread:two' }
";

    #[test]
    fn only_a_warning_about_the_thread_itself_is_its_trouble() {
        let trouble = |id: &str| trouble_of(LOG, &ThreadId(id.into()));
        assert_eq!(trouble("thread:one").unwrap(), "It failed; error: 'StartError; [cause]: No repository.");
        assert_eq!(trouble("thread:two"), None);
    }
}
