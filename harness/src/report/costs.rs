//! What each side's `measure` steps counted: side by side, and against the thread's size.

use serde::Serialize;

use super::{Pair, words};
use crate::{probe::Counts, results::Cost};

/// The counts from here on depend on the machine, and mean something only as a ratio.
const FIRST_OF_THE_MACHINE: usize = 4;
const PLOT: [f64; 2] = [240.0, 100.0];

#[derive(Serialize)]
pub struct Costs {
    pub title: String,
    /// A table of fixed width for each `measure`.
    pub tables: Vec<String>,
    plots: Vec<Plot>,
}

/// One count of the same steps, as the thread grows.
#[derive(Serialize)]
struct Plot {
    count: &'static str,
    of: String,
    most: u64,
    runs: [usize; 2],
    /// The points of each side's line, as SVG has them.
    lines: Vec<String>,
}

/// The median, and the range if the runs varied.
fn figure([least, median, most]: [u64; 3]) -> String {
    if least == most { median.to_string() } else { format!("{median} ({least} to {most})") }
}

fn table(sides: &[&Cost]) -> String {
    let line = |(place, name): (usize, &&str)| {
        let spreads = Vec::from_iter(sides.iter().map(|cost| cost.spread(place)));
        let ratio = match spreads[..] {
            [[_, before, _], [_, after, _]] if before > 0 && (place >= FIRST_OF_THE_MACHINE || before != after) => {
                format!("× {:.2}", after as f64 / before as f64)
            }
            _ => String::new(),
        };
        let figures = String::from_iter(spreads.into_iter().map(|spread| format!("{:36}", figure(spread))));
        format!("\n  {name:12}{figures}{ratio}").trim_end().to_owned()
    };
    let heads = ["before", "after"].iter().skip(2 - sides.len()).zip(sides).map(|(name, cost)| {
        let runs = words::count(cost.samples.len(), "run");
        format!("{:36}", if sides.len() > 1 { format!("{name}, {runs}") } else { runs })
    });
    let Cost { of, runs, .. } = sides[sides.len() - 1];
    let lines = String::from_iter(Counts::NAMES.iter().enumerate().map(line));
    format!(
        "{of}, on a thread with {}\n  {:12}{}{lines}",
        words::count(*runs, "run"),
        "",
        String::from_iter(heads).trim_end()
    )
}

fn plots(sides: &[&[Cost]]) -> Vec<Plot> {
    let mut all = Vec::new();
    for of in indexmap::IndexSet::<_>::from_iter(sides.iter().copied().flatten().map(|cost| &cost.of)) {
        let series = Vec::from_iter(sides.iter().map(|side| Vec::from_iter(side.iter().filter(|cost| cost.of == *of))));
        let sizes = || series.iter().flatten().map(|cost| cost.runs);
        let runs = [sizes().min(), sizes().max()].map(Option::unwrap_or_default);
        for (place, &count) in Counts::NAMES.iter().enumerate().filter(|_| runs[0] < runs[1]) {
            let most = series.iter().flatten().map(|cost| cost.spread(place)[1]).max().unwrap_or_default();
            let point = |cost: &&Cost| {
                let x = PLOT[0] * (cost.runs - runs[0]) as f64 / (runs[1] - runs[0]) as f64;
                format!("{x:.1},{:.1} ", PLOT[1] * (1.0 - cost.spread(place)[1] as f64 / most.max(1) as f64))
            };
            let lines = series.iter().map(|costs| costs.iter().map(point).collect()).collect();
            all.push(Plot { count, of: of.clone(), most, runs, lines });
        }
    }
    all
}

/// One for each row that measures. Of many measures, only the first and the last few get a table.
pub fn of(pairs: &[Pair]) -> Vec<Costs> {
    let of_pair = |pair: &Pair| {
        let sides = Vec::from_iter(pair.sides.iter().map(|row| row.map_or(&[][..], |row| &row.costs)));
        let both = sides.iter().map(|costs| costs.len()).min().filter(|count| *count > 0)?;
        let shown = (0..both).filter(|place| *place < 3 || place + 3 >= both);
        let tables = shown.map(|place| table(&Vec::from_iter(sides.iter().map(|costs| &costs[place])))).collect();
        Some(Costs { title: format!("What {} cost", words::label(pair.row)), tables, plots: plots(&sides) })
    };
    pairs.iter().filter_map(of_pair).collect()
}
