//! Lays a timeline out: time runs down, and each thread has a lane.
//!
//! Events lie milliseconds apart beside gaps of seconds, so each gets one line, whatever its time. A line draws its
//! own slice of every lane, and so can grow with its text.

use indexmap::IndexMap;
use serde::Serialize;

use super::{
    readings::offset,
    timeline::{self, Closes, Happening, Kind},
};
use crate::results::Row;

/// Further threads appear in the text only.
const MOST_LANES: usize = 8;
/// In pixels, as in the style sheet.
const LANE_WIDTH: usize = 36;
/// Room for the arrows that come from no thread.
const MARGIN: usize = 8;

#[derive(Serialize)]
pub struct Chart<'a> {
    lanes: Vec<Lane<'a>>,
    without_lane: usize,
    width: usize,
    lines: Vec<Line<'a>>,
}

#[derive(Serialize)]
struct Lane<'a> {
    name: &'a str,
    x: usize,
}

#[derive(Serialize)]
struct Line<'a> {
    time: String,
    what: Happening<'a>,
    /// Where its mark goes.
    x: Option<usize>,
    /// Where a send's arrow starts.
    from_x: usize,
    bands: Vec<Band>,
}

/// A line's slice of a turn, gate, shell or clock.
#[derive(Serialize)]
struct Band {
    kind: Kind,
    x: usize,
    starts: bool,
    ends: bool,
}

pub fn chart(row: &Row) -> Chart<'_> {
    let threads = &row.evidence.threads;
    let lanes = threads.iter().take(MOST_LANES).zip((MARGIN + LANE_WIDTH / 2..).step_by(LANE_WIDTH));
    let lanes: Vec<_> = lanes.map(|(thread, x)| Lane { name: &thread.name, x }).collect();
    let x_of = |name: Option<&str>| lanes.iter().find(|lane| Some(lane.name) == name).map(|lane| lane.x);
    let origin = row.evidence.origin();

    // How many bands of a kind a process has open in a lane. They lie on one another, so one is drawn.
    let (mut open, mut lines) = (IndexMap::<(Kind, usize, Option<u32>), usize>::new(), Vec::new());
    for what in timeline::of(row) {
        let (x, mut bands) = (x_of(what.thread), Vec::new());
        open.retain(|&(kind, own_x, pid), count| {
            *count -= match what.closes {
                _ if (Some(own_x), pid) != (x, what.pid) => 0,
                Closes::Nothing => 0,
                Closes::One(closed) => usize::from(closed == kind),
                Closes::Process => *count,
            };
            bands.push(Band { kind, x: own_x, starts: false, ends: *count == 0 });
            *count > 0
        });
        if let Some((kind, x)) = what.opens.zip(x) {
            *open.entry((kind, x, what.pid)).or_default() += 1;
            bands.push(Band { kind, x, starts: true, ends: false });
        }
        let from_x = x_of(what.from).unwrap_or_default();
        lines.push(Line { time: offset(what.at, origin), what, x, from_x, bands });
    }
    Chart { without_lane: threads.len() - lanes.len(), width: MARGIN + lanes.len() * LANE_WIDTH, lanes, lines }
}
