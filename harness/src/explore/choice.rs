//! Choosing a move's threads and runs from where they stand.

use contracts::{Provider, t3::model::RunStatus};
use serde_json::{Value, json};

use super::{palette::Palette, step::Step};
use crate::director::Standing;

const MOST_THREADS: usize = 5;

/// The name under which an option of `start` is left out.
pub fn as_move(option: &str) -> &'static str {
    match option {
        "plan" => "start-in-plan",
        "worktree" => "start-in-worktree",
        _ => "start",
    }
}

pub struct Choice<'a> {
    pub random: &'a mut fastrand::Rng,
    pub palette: &'a Palette,
    pub threads: &'a [Standing],
    /// The walk so far.
    pub steps: &'a [Step],
    /// The moves that the build has turned out to lack.
    pub left_out: &'a [&'a str],
    /// Counts the names that have been made.
    pub names: &'a mut usize,
    /// Whether to pass over what state a move wants, so that T3 has to refuse it.
    pub is_rash: bool,
}

impl Choice<'_> {
    pub fn name(&mut self, prefix: &str) -> String {
        *self.names += 1;
        format!("{prefix}{}", self.names)
    }

    pub fn new_thread(&mut self, prefix: &str) -> Option<String> {
        (self.threads.len() < MOST_THREADS).then(|| self.name(prefix))
    }

    pub fn one_of<T: Copy>(&mut self, items: &[T]) -> Option<T> {
        self.random.choice(items).copied()
    }

    pub fn start(&mut self) -> Option<Value> {
        let mut start = json!({"name": self.new_thread("T")?, "provider": self.palette.provider});
        for option in &self.palette.options {
            // With both, nothing would tell which of them a build lacks.
            let is_second = *option == "worktree" && start.get("plan").is_some();
            if !is_second
                && !self.left_out.contains(&as_move(option))
                && (self.threads.is_empty() || self.random.bool())
            {
                start[option] = true.into();
            }
        }
        Some(json!({"start": start}))
    }

    pub fn other_provider(&mut self, own: Provider) -> Option<Provider> {
        self.random.choice(Vec::from_iter(self.palette.providers.iter().copied().filter(|other| *other != own)))
    }

    /// A thread that fits. One that the last step was about is the likeliest, since a bug takes several steps on one.
    pub fn exactly(&mut self, fits: impl Fn(&Standing) -> bool) -> Option<Standing> {
        let last = self.steps.last().map(Step::names).unwrap_or_default();
        let weight = |thread: &Standing| if last.last() == Some(&thread.name) { 3 } else { 1 };
        let fitting = self.threads.iter().filter(|thread| fits(thread));
        self.random.choice(Vec::from_iter(fitting.flat_map(|thread| vec![thread; weight(thread)]))).cloned()
    }

    /// The same, or any thread at all if the move is rash.
    pub fn thread(&mut self, fits: impl Fn(&Standing) -> bool) -> Option<Standing> {
        let is_rash = self.is_rash;
        self.exactly(|thread| is_rash || fits(thread))
    }

    /// A thread whose agent can act.
    pub fn actor(&mut self) -> Option<Standing> {
        self.exactly(|thread| thread.can_act)
    }

    /// The same, but more often than not the oldest, so that it gets several children.
    pub fn parent(&mut self) -> Option<Standing> {
        let oldest = self.threads.iter().find(|thread| thread.can_act).cloned();
        if self.random.u8(..4) > 0 { oldest } else { self.actor() }
    }

    /// The name of a run with this status, or of any if the move is rash.
    pub fn run(&mut self, thread: &Standing, status: RunStatus) -> Option<String> {
        let runs: Vec<_> = thread.runs.iter().filter(|(_, own)| self.is_rash || *own == status).collect();
        self.random.choice(runs).map(|(name, _)| name.clone())
    }

    fn earlier(&self, name: &str) -> impl Iterator<Item = Vec<String>> {
        self.steps.iter().flat_map(Step::singly).filter(move |step| step.parts[0].0 == name).map(|step| step.names())
    }

    fn standing(&self, name: &str) -> Option<&Standing> {
        self.threads.iter().find(|thread| thread.name == name)
    }

    /// A thread that the move `by` made, and the one that it came from.
    pub fn offspring(
        &mut self,
        by: &str,
        fits: fn(&Standing) -> bool,
        source_fits: fn(&Standing) -> bool,
    ) -> Option<(String, String)> {
        let pairs = self.earlier(by).filter_map(|names| {
            let (source, made) = (self.standing(names.first()?)?, self.standing(names.last()?)?);
            (fits(made) && source_fits(source)).then(|| (made.name.clone(), source.name.clone()))
        });
        let pairs: Vec<_> = pairs.collect();
        self.random.choice(pairs)
    }

    /// The thread of the last move of this name.
    pub fn played(&self, name: &str) -> Option<Standing> {
        self.standing(self.earlier(name).last()?.first()?).cloned()
    }

    /// A thread whose second client is away.
    pub fn disconnected(&self) -> Option<String> {
        let last =
            self.steps.iter().flat_map(Step::singly).filter(|step| step.parts[0].0.ends_with("connect")).last()?;
        last.names().pop().filter(|_| last.parts[0].0 == "disconnect")
    }
}
