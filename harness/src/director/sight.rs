//! Reading all that can be seen of a thread, for a comparison.

use std::path::PathBuf;

use crate::driver::records::{Projection, ShellRow};

pub struct ThreadSight {
    /// None if T3 refuses to give it, as it may for a deleted thread.
    pub projection: Option<Projection>,
    pub shell: Option<ShellRow>,
    pub folder: Option<PathBuf>,
}
