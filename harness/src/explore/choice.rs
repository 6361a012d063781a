//! Choosing a move's threads and runs from where they stand.

use contracts::{Provider, t3::model::RunStatus};
use serde_json::Value;

use super::{
    hints::Hints,
    kind::Move,
    repertoire::Repertoire,
    step::{Action, WalkStep, actions},
};
use crate::{
    director::Standing,
    operation::{Operation, Start},
};

const MOST_THREADS: usize = 5;

/// How the threads of one walk may start.
pub struct Starts {
    /// The fake that they start on, and all that they may switch to.
    pub provider: Provider,
    pub providers: Vec<Provider>,
    pub supervised: bool,
    pub plan: bool,
    pub worktree: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Manner<'a> {
    Usual,
    /// It passes over what state a move wants, so that T3 has to refuse it.
    IgnoringState,
    /// It settles for no less than the best state, and keeps to the way's thread if there is one.
    OnAWay(Option<&'a str>),
}

pub struct Choice<'a> {
    pub random: &'a mut fastrand::Rng,
    pub starts: &'a Starts,
    pub threads: &'a [Standing],
    /// The walk so far.
    pub steps: &'a [WalkStep],
    /// The moves that the build has turned out to lack.
    pub left_out: &'a [Move],
    /// Counts the names that have been made.
    pub names: &'a mut usize,
    pub manner: Manner<'a>,
    pub repertoire: &'a Repertoire,
    pub hints: &'a Hints,
    /// What the walk's calls have answered, by name.
    pub results: &'a [(String, Value)],
    /// The steps that must come before the chosen one, to name its values.
    pub readings: Vec<Operation>,
}

impl<'a> Choice<'a> {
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

    /// The walk's first thread has each option of its palette, and a later one has each half of the time.
    pub fn start(&mut self) -> Option<Start> {
        let (name, Starts { provider, supervised, plan, worktree, .. }) = (self.new_thread("T")?, self.starts);
        let mut takes = |is_offered: bool, kind: Move| {
            is_offered && !self.left_out.contains(&kind) && (self.threads.is_empty() || self.random.bool())
        };
        let (supervised, plan) = (takes(*supervised, Move::Start), takes(*plan, Move::StartInPlan));
        // With both, nothing would tell which of them a build lacks.
        let worktree = takes(*worktree && !plan, Move::StartInWorktree);
        // A second project has the threads that the first one's agents must not reach.
        let projects = Vec::from_iter(self.projects());
        let project = if self.threads.is_empty() { projects.first().copied() } else { self.one_of(&projects) };
        Some(Start {
            name,
            provider: Some(*provider),
            supervised,
            plan,
            worktree,
            project: project.cloned(),
            ..Start::default()
        })
    }

    pub fn projects(&self) -> impl Iterator<Item = &'a String> + use<'a> {
        actions(self.steps)
            .filter_map(|action| if let Operation::Project(new) = &action.operation { Some(&new.name) } else { None })
    }

    pub fn other_provider(&mut self, own: Provider) -> Option<Provider> {
        self.random.choice(Vec::from_iter(self.starts.providers.iter().copied().filter(|other| *other != own)))
    }

    /// A thread that fits. One that the last step was about is the likeliest, since a bug takes several steps on one.
    pub fn exactly(&mut self, fits: impl Fn(&Standing) -> bool) -> Option<&'a Standing> {
        let last = Vec::from_iter(self.steps.last().into_iter().flat_map(WalkStep::threads));
        let weight = |thread: &Standing| match last.iter().position(|name| **name == thread.name) {
            _ if self.manner == Manner::OnAWay(Some(&thread.name)) => 40,
            Some(place) if place + 1 == last.len() => 3,
            Some(_) => 2,
            None => 1,
        };
        let fitting = self.threads.iter().filter(|thread| fits(thread));
        self.random.choice(Vec::from_iter(fitting.flat_map(|thread| vec![thread; weight(thread)])))
    }

    pub fn ignores_state(&self) -> bool {
        self.manner == Manner::IgnoringState
    }

    /// The same as `exactly`, or any thread at all if the move ignores their state.
    pub fn thread(&mut self, fits: impl Fn(&Standing) -> bool) -> Option<&'a Standing> {
        let ignores_state = self.ignores_state();
        self.exactly(|thread| ignores_state || fits(thread))
    }

    /// A thread that fits, and as a rule one on which the move has more to do.
    pub fn rather(&mut self, fits: fn(&Standing) -> bool, has_more: fn(&Standing) -> bool) -> Option<&'a Standing> {
        let best = self.exactly(|thread| fits(thread) && has_more(thread));
        best.or_else(|| self.settles().then(|| self.thread(fits))?)
    }

    /// Whether a move is to make do with a state in which it has less to do.
    pub fn settles(&mut self) -> bool {
        !matches!(self.manner, Manner::OnAWay(_)) && self.random.u8(..3) == 0
    }

    /// A thread whose agent can act.
    pub fn actor(&mut self) -> Option<&'a Standing> {
        self.exactly(|thread| thread.can_act)
    }

    /// The same, but more often than not the oldest, so that it gets several children.
    pub fn parent(&mut self) -> Option<&'a Standing> {
        if self.random.u8(..4) > 0 { self.threads.iter().find(|thread| thread.can_act) } else { self.actor() }
    }

    /// The name of a run with this status, or of any if the move ignores their state.
    pub fn run(&mut self, thread: &Standing, status: RunStatus) -> Option<String> {
        let runs: Vec<_> = thread.runs.iter().filter(|(_, own)| self.ignores_state() || *own == status).collect();
        self.random.choice(runs).map(|(name, _)| name.clone())
    }

    fn earlier(&self, kind: Move) -> impl DoubleEndedIterator<Item = &'a Action> + use<'a> {
        actions(self.steps).filter(move |action| action.kind == kind)
    }

    fn standing(&self, name: &str) -> Option<&'a Standing> {
        self.threads.iter().find(|thread| thread.name == name)
    }

    /// A thread that the move `by` made, and the one that it came from.
    pub fn offspring(
        &mut self,
        by: Move,
        fits: fn(&Standing) -> bool,
        source_fits: fn(&Standing) -> bool,
    ) -> Option<(&'a Standing, &'a Standing)> {
        let pairs = self.earlier(by).filter_map(|action| {
            let (source, made) = (self.standing(action.threads.first()?)?, self.standing(action.threads.last()?)?);
            (fits(made) && source_fits(source)).then_some((made, source))
        });
        let pairs: Vec<_> = pairs.collect();
        self.random.choice(pairs)
    }

    /// The thread of the last move of this kind.
    pub fn played(&self, kind: Move) -> Option<&'a Standing> {
        self.standing(self.earlier(kind).next_back()?.threads.first()?)
    }

    /// A thread whose second client is away.
    pub fn disconnected(&self) -> Option<&'a Standing> {
        let last = actions(self.steps).rfind(|action| matches!(action.kind, Move::Disconnect | Move::Reconnect))?;
        self.standing(last.threads.first()?).filter(|_| last.kind == Move::Disconnect)
    }
}
