//! The newest entries in memory, and all of them in a file.

use std::{collections::VecDeque, fs::File, io::Write, path::Path};

use contracts::journal::Entry;

use crate::{Result, error::Context};

/// Past this many bytes, the oldest entries leave memory.
const MEMORY_BYTES: usize = 16 << 20;

pub struct Journal {
    entries: VecDeque<(Entry, usize)>,
    bytes: usize,
    written: u64,
    file: Option<File>,
}

impl Journal {
    pub fn new(file: Option<&Path>) -> Result<Self> {
        let open = |path: &Path| {
            File::options().create(true).append(true).open(path).cannot(format_args!("write {}", path.display()))
        };
        Ok(Self { entries: VecDeque::new(), bytes: 0, written: 0, file: file.map(open).transpose()? })
    }

    pub fn next_position(&self) -> u64 {
        self.written + 1
    }

    pub fn push(&mut self, entry: Entry) {
        let line = serde_json::to_string(&entry).unwrap_or_default() + "\n";
        if let Some(Err(error)) = self.file.as_mut().map(|file| file.write_all(line.as_bytes())) {
            eprintln!("understudy: cannot write the journal's file any more: {error}");
            self.file = None;
        }
        self.written += 1;
        self.bytes += line.len();
        self.entries.push_back((entry, line.len()));
        while self.bytes > MEMORY_BYTES
            && let Some((_, size)) = self.entries.pop_front()
        {
            self.bytes -= size;
        }
    }

    pub fn entries(&self) -> impl DoubleEndedIterator<Item = &Entry> {
        self.entries.iter().map(|(entry, _)| entry)
    }
}

#[cfg(test)]
mod tests {
    use contracts::{Provider, journal::Event};

    use super::*;

    #[test]
    fn the_oldest_entries_leave_memory_and_positions_go_on() {
        let mut journal = Journal::new(None).unwrap();
        for _ in 0..20 {
            let event = Event::Steered { prompt: "x".repeat(1 << 20) };
            let seq = journal.next_position();
            journal.push(Entry { seq, at: 0, provider: Provider::Claude, pid: 1, session: None, thread: None, event });
        }
        assert_eq!(journal.entries().map(|entry| entry.seq).collect::<Vec<_>>(), (6..=20).collect::<Vec<_>>());
    }
}
