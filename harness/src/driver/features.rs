//! What a target can say that it lacks. Only the reference says.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Feature {
    Checkpoints,
    /// The table of the work that T3 has decided on. A target without it acts in the transaction that asks it to.
    Outbox,
    TurnItems,
    Worktrees,
}

impl Feature {
    fn field(self) -> &'static str {
        match self {
            Self::Checkpoints => "checkpoints",
            Self::Outbox => "effectOutbox",
            Self::TurnItems => "turnItems",
            Self::Worktrees => "worktreePath",
        }
    }

    /// Why it is unsupported, if it is among the fields that a target `lacks`.
    pub fn lacking(self, lacks: &[String]) -> Option<String> {
        lacks.iter().any(|field| field == self.field()).then(|| format!("this build has no `{}`", self.field()))
    }
}
