//! All that one side showed over a trial or a walk.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::node::Node;
use crate::operation::Measured;

/// What a value is of, and so how a scenario reads it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Subject {
    /// A thread's projection, and its `shell`, `stream`, `inputs`, `requests` and `answers`.
    Thread(String),
    /// The same of a thread that a script or T3 made, by the order in which those appeared.
    Unnamed(usize),
    /// The files of a thread's folder, by their paths.
    Files(String),
    /// The answer to the operation at this place in its step, and the name that it was given.
    Result(usize, Option<String>),
    /// Whether the operation at this place in its step was done, and else why not.
    Outcome(usize),
    /// The invariants that are broken at a row's end.
    Breaches,
    /// What a `measure` counted.
    Cost,
    /// What a `screenshot` showed.
    Page,
}

impl Subject {
    /// Whether it is still there after its step.
    pub fn lasts(&self) -> bool {
        matches!(self, Self::Thread(_) | Self::Unnamed(_) | Self::Files(_))
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Recording {
    pub(super) views: Vec<View>,
}

/// One step, and what was new after it. Times are milliseconds since the Unix epoch.
#[derive(Debug, Serialize, Deserialize)]
pub struct View {
    /// The step in words.
    pub step: String,
    pub began: u64,
    /// When the threads had been read. None if the step left something going on, or was one of very many.
    pub looked: Option<u64>,
    pub changes: Vec<(Subject, Arc<Node>)>,
    pub costs: Vec<Measured>,
    pub sights: Vec<Sight>,
}

/// A picture of a page.
#[derive(Debug, Serialize, Deserialize)]
pub struct Sight {
    pub name: String,
    pub tree: String,
    /// A fingerprint of them.
    pub pixels: String,
}

impl Recording {
    pub fn steps(&self) -> usize {
        self.views.len()
    }

    /// The step with this number, from 0, in words.
    pub fn step(&self, number: usize) -> &str {
        self.views.get(number).map_or("", |view| &view.step)
    }
}
