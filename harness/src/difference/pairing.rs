//! Which item of one side's list is which of the other's.

use std::sync::Arc;

use super::node::Node;

/// Whether two ids, one of each side, can stand for each other.
pub type Agrees<'a> = &'a dyn Fn(&str, &str) -> bool;

/// The places of each pair. The most alike go together, and among those the ones whose ids agree best.
pub fn pairs(before: &[Arc<Node>], after: &[Arc<Node>], agrees: Agrees) -> Vec<(usize, usize)> {
    let is_match = |(old, new): &(&Arc<Node>, &Arc<Node>)| is_like(old, new) && conflicts(old, new, agrees) == 0;
    let alike = before.iter().zip(after).take_while(is_match).count();
    let mut rest: Vec<_> =
        (alike..before.len()).flat_map(|old| (alike..after.len()).map(move |new| (old, new))).collect();
    rest.sort_by_cached_key(|&(old, new)| {
        (distance(&before[old], &after[new]), conflicts(&before[old], &after[new], agrees), old.abs_diff(new), new)
    });
    let mut pairs: Vec<_> = (0..alike).map(|index| (index, index)).collect();
    let mut is_free = [vec![true; before.len()], vec![true; after.len()]];
    for (old, new) in rest {
        if is_free[0][old] && is_free[1][new] {
            (is_free[0][old], is_free[1][new]) = (false, false);
            pairs.push((old, new));
        }
    }
    pairs.sort_by_key(|(_, new)| *new);
    pairs
}

/// Whether two of the items differ in nothing but ids and times.
pub fn has_twins(items: &[Arc<Node>]) -> bool {
    items.iter().enumerate().any(|(place, one)| items[..place].iter().any(|other| is_like(one, other)))
}

/// Whether `found` holds for any two values in the same place. A field that only one has counts for none, or a new field
/// would make every pair look unlike.
fn any_place(one: &Node, other: &Node, found: &mut dyn FnMut(&Node, &Node) -> bool) -> bool {
    match (one, other) {
        (Node::Fields(own), Node::Fields(_)) => {
            own.iter().any(|(name, field)| other.get(name).is_some_and(|other| any_place(field, other, found)))
        }
        (Node::List(own), Node::List(others)) => {
            found(one, other) || own.iter().zip(others).any(|(one, other)| any_place(one, other, found))
        }
        _ => found(one, other),
    }
}

fn sum(one: &Node, other: &Node, count: impl Fn(&Node, &Node) -> usize) -> usize {
    let mut total = 0;
    any_place(one, other, &mut |one, other| {
        total += count(one, other);
        false
    });
    total
}

/// How much two values differ once both are masked, their parts aside.
fn gap(one: &Node, other: &Node) -> usize {
    match (one, other) {
        (Node::List(own), Node::List(others)) => own.len().abs_diff(others.len()),
        _ => usize::from(!one.looks_like(other)),
    }
}

pub fn is_like(one: &Node, other: &Node) -> bool {
    !any_place(one, other, &mut |one, other| gap(one, other) > 0)
}

/// Records of different kinds share few fields, and so would seem to be near.
fn distance(one: &Node, other: &Node) -> (bool, usize) {
    (kind(one) != kind(other), sum(one, other, gap))
}

/// What a record says that it is, or the record that it wraps.
fn kind(record: &Node) -> Option<&Arc<Node>> {
    let own = ["method", "type", "kind"].into_iter().find_map(|name| record.get(name));
    own.or_else(|| kind(record.get("item")?))
}

fn conflicts(old: &Node, new: &Node, agrees: Agrees) -> usize {
    sum(old, new, |old, new| usize::from(matches!((old, new), (Node::Id(old), Node::Id(new)) if !agrees(old, new))))
}
