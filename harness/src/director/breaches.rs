//! Which invariants are broken now, where no step asks for one.

use std::time::Duration;

use super::Director;
use crate::{
    Result,
    check::{
        invariants::{self, Breach},
        stable,
    },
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
        invariants::breaches(invariant, history).into_iter().map(|it| Self::new(history, invariant, it)).collect()
    }

    fn new(history: &History, invariant: Invariant, Breach { kind, saw }: Breach) -> Self {
        let (what, saw) = (invariant.name().to_owned(), stable(history, String::into(saw)));
        Self { id: format!("{what} {kind}").trim().to_owned(), what, saw: saw.as_str().unwrap_or_default().to_owned() }
    }

    pub fn is_of(&self, invariant: Invariant) -> bool {
        self.what == invariant.name()
    }

    /// Which of the two it is depends on whether another thread happened to be asking.
    pub fn is_a_standstill(&self) -> bool {
        self.is_of(Invariant::NoStall) || self.is_of(Invariant::TakesEffect)
    }

    pub fn is_a_death(&self) -> bool {
        self.is_of(Invariant::NoCrash) && self.id.ends_with(Breach::DEATH)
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
            // A server that has died is to blame for that, and not for what it had no time to do.
            if found.iter().any(may_mend) && !self.stage.is_up() {
                let death = Breach::new(Breach::DEATH, self.stage.with_log("the target went away").to_string());
                let death = self.history(|history| Broken::new(history, Invariant::NoCrash, death));
                return Ok(found.into_iter().filter(|broken| !may_mend(broken)).chain([death]).collect());
            }
            if !found.iter().any(may_mend) || !polling.again_within(Broken::PATIENCE).await {
                return Ok(found);
            }
        }
    }
}
