//! Which invariants are broken now, where no step asks for one.

use std::time::Duration;

use super::Director;
use crate::{
    Result,
    check::{invariants, stable},
    history::{History, Part},
    operation::Invariant,
    polling::Polling,
};

/// A breach, under the id that it has wherever it has the same cause.
#[derive(Clone, Debug)]
pub struct Broken {
    /// The invariant's name.
    pub what: String,
    pub id: String,
    pub saw: String,
}

impl Broken {
    /// How long T3 gets for what it does in its own time, such as ending a process.
    pub const PATIENCE: Duration = Duration::from_secs(10);

    /// The breaches of one invariant, by the history's last snapshots.
    pub fn all(history: &History, invariant: Invariant) -> Vec<Self> {
        let broken = |invariants::Breach { kind, saw }| {
            let (what, saw) = (invariant.name().to_owned(), stable(history, String::into(saw)));
            Self {
                id: format!("{what} {kind}").trim().to_owned(),
                what,
                saw: saw.as_str().unwrap_or_default().to_owned(),
            }
        };
        invariants::breaches(invariant, history).into_iter().map(broken).collect()
    }

    pub fn is_of(&self, invariant: Invariant) -> bool {
        self.what == invariant.name()
    }

    /// Which of the two it is depends on whether another thread happened to be asking.
    pub fn is_a_standstill(&self) -> bool {
        self.is_of(Invariant::NoStall) || self.is_of(Invariant::TakesEffect)
    }

    pub fn is_a_death(&self) -> bool {
        self.is_of(Invariant::NoCrash) && self.id.ends_with(invariants::Breach::DEATH)
    }
}

impl Director {
    /// Reads every thread, and gives each breach that `is_new`.
    pub async fn broken(&self, is_new: impl Fn(&Broken) -> bool) -> Result<Vec<Broken>> {
        // A row's evidence takes the messages from its last snapshot.
        let (parts, mut polling) = ([invariants::PARTS, &[Part::Message]].concat(), Polling::every(500));
        loop {
            self.read_all(&parts).await?;
            let of = |invariant: &Invariant| self.history(|history| Broken::all(history, *invariant));
            let found: Vec<_> = Invariant::ALL.iter().flat_map(of).filter(&is_new).collect();
            let may_mend =
                |broken: &Broken| Invariant::ALL.iter().any(|one| one.needs_patience() && broken.is_of(*one));
            if !found.iter().any(may_mend) || !polling.again_within(Broken::PATIENCE).await {
                return Ok(found);
            }
        }
    }
}
