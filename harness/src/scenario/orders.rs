//! The orders in which an `any_order` group can happen.

use std::collections::BTreeSet;

use super::{Line, Scenario, Step};

const DEFAULT_CAP: usize = 120;
/// The most orders that are tried, and the most steps that they may have together.
const MOST_ORDERS: u64 = 50_000;
const MOST_STEPS: u64 = 2_000_000;
/// The largest count that every JSON reader keeps exact.
const MOST: u64 = 1 << 53;

/// Indexes into [`Group::steps`].
pub type Order = Vec<usize>;

pub struct Group<'a> {
    /// The steps as they are written, with `in_order` undone.
    pub steps: Vec<&'a Line>,
    /// For each step, the lane within which it keeps its order.
    lanes: Vec<usize>,
    cap: usize,
}

impl<'a> Group<'a> {
    pub fn of(scenario: &'a Scenario) -> Option<Self> {
        let items = scenario
            .steps
            .iter()
            .find_map(|line| if let Step::AnyOrder(items) = &line.step { Some(items) } else { None })?;
        let in_lanes = items.iter().enumerate().flat_map(|(lane, item)| {
            let lines =
                if let Step::InOrder(lines) = &item.step { lines.as_slice() } else { std::slice::from_ref(item) };
            lines.iter().map(move |line| (line, lane))
        });
        let (steps, lanes) = in_lanes.unzip();
        Some(Self { steps, lanes, cap: scenario.max_orders.map_or(DEFAULT_CAP, usize::from) })
    }

    /// The multinomial coefficient, built up one step at a time so that each division is exact.
    pub fn possible(&self) -> u64 {
        let mut count = 1_u128;
        for (index, lane) in self.lanes.iter().enumerate() {
            let place_in_lane = index + 1 - self.lanes.partition_point(|other| other < lane);
            count = count * (index as u128 + 1) / place_in_lane as u128;
            if count >= MOST.into() {
                return MOST;
            }
        }
        count as u64
    }

    pub fn is_sampled(&self) -> bool {
        self.possible() > self.cap as u64
    }

    fn tried(&self) -> u64 {
        self.possible().min(self.cap as u64)
    }

    pub fn check_size(&self) -> Result<(), String> {
        let tried = self.tried();
        let limit = match tried.saturating_mul(self.steps.len() as u64) {
            _ if tried > MOST_ORDERS => "50,000 orders",
            steps if steps > MOST_STEPS => "2,000,000 steps in all orders",
            _ => return Ok(()),
        };
        Err(format!("{tried} orders are past the limit of {limit}; lower `max_orders` to try a sample"))
    }

    /// Every order, or as many as the cap allows, chosen by `seed`. They come sorted.
    pub fn orders(&self, seed: u64) -> Vec<Order> {
        // With no more orders than the cap, drawing until all have come up lists every one, whatever the seed.
        let wanted = self.tried() as usize;
        let (mut random, mut lanes, mut orders) = (fastrand::Rng::with_seed(seed), self.lanes.clone(), BTreeSet::new());
        while orders.len() < wanted {
            random.shuffle(&mut lanes);
            orders.insert(self.taking_turns(&lanes));
        }
        orders.into_iter().collect()
    }

    /// The order in which each of `lanes` in turn takes its next step.
    fn taking_turns(&self, lanes: &[usize]) -> Order {
        let mut taken = vec![0; self.lanes.len()];
        let next = |&lane: &usize| {
            taken[lane] += 1;
            self.lanes.partition_point(|&other| other < lane) + taken[lane] - 1
        };
        lanes.iter().map(next).collect()
    }

    /// Reads an order such as `3,1,2`.
    pub fn parse(&self, text: &str) -> Result<Order, String> {
        let order: Option<Order> =
            text.split(',').map(|number| number.trim().parse::<usize>().ok()?.checked_sub(1)).collect();
        let count = self.steps.len();
        let is_whole = |order: &Order| {
            order.len() == count && order.iter().copied().collect::<BTreeSet<_>>().into_iter().eq(0..count)
        };
        let order = order
            .filter(is_whole)
            .ok_or_else(|| format!("the order `{text}` must name each of the steps 1 to {count} once"))?;
        let lanes: Vec<_> = order.iter().map(|&index| self.lanes[index]).collect();
        if self.taking_turns(&lanes) == order {
            Ok(order)
        } else {
            Err(format!("the order `{text}` breaks an `in_order`"))
        }
    }
}

pub fn label(order: &Order) -> String {
    order.iter().map(|index| (index + 1).to_string()).collect::<Vec<_>>().join(",")
}

/// The scenario's steps, with its group in `order`.
pub fn arrange<'a>(scenario: &'a Scenario, order: &Order) -> Vec<&'a Line> {
    let group = Group::of(scenario);
    let expand = |line: &'a Line| match (&line.step, &group) {
        (Step::AnyOrder(_), Some(group)) => order.iter().map(|&index| group.steps[index]).collect(),
        _ => vec![line],
    };
    scenario.steps.iter().flat_map(expand).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scenario(head: &str, group: &str) -> Scenario {
        Scenario::parse(&format!("id: x\n{head}\nsteps:\n- any_order: {group}")).unwrap()
    }

    #[test]
    fn every_order_is_tried_and_a_lane_keeps_its_own() {
        let scenario = scenario("", "[in_order: [start: A, start: B], start: C]");
        let group = Group::of(&scenario).unwrap();
        assert_eq!(group.orders(7).iter().map(label).collect::<Vec<_>>(), ["1,2,3", "1,3,2", "3,1,2"]);
        assert_eq!(group.parse("3,1,2"), Ok(vec![2, 0, 1]));
        assert!(group.parse("2,1,3").unwrap_err().contains("in_order"));
        assert!(group.parse("1,1,3").unwrap_err().contains("each of the steps"));
    }

    #[test]
    fn past_the_cap_the_seed_chooses_the_sample() {
        let scenario = scenario("max_orders: 5", "[start: A, start: B, start: C, start: D, start: E]");
        let group = Group::of(&scenario).unwrap();
        assert_eq!((group.possible(), group.orders(1).len()), (120, 5));
        assert_eq!(group.orders(1), group.orders(1));
        assert_ne!(group.orders(1), group.orders(2));
    }
}
