//! Whether the order of a list means anything.

use std::sync::Arc;

use super::node::Node;

/// Whether both lists are sorted by one id or time of their items. Those differ between equal runs, and so does the order.
pub fn is_by_chance(lists: [&[Arc<Node>]; 2]) -> bool {
    let is_sorted_by = |field: Option<&str>| {
        let values = |list: &'_ [Arc<Node>]| -> Option<Vec<Arc<Node>>> {
            list.iter().map(|item| field.map_or(Some(item), |field| item.get(field)).cloned()).collect()
        };
        let is_sorted = |precedes: fn(&Node, &Node) -> bool| {
            lists.iter().all(|list| values(list).is_some_and(|values| values.is_sorted_by(|a, b| precedes(a, b))))
        };
        // A field that all items share, such as their thread's id, sorts nothing.
        let varies = lists.iter().any(|list| values(list).is_some_and(|values| values.first() != values.last()));
        varies
            && (is_sorted(|one, next| matches!((one, next), (Node::Id(one), Node::Id(next)) if one < next))
                || is_sorted(|one, next| matches!((one, next), (Node::Time(one), Node::Time(next)) if one <= next))
                || is_sorted(|one, next| matches!((one, next), (Node::Time(one), Node::Time(next)) if one >= next)))
    };
    match lists[1].first().map(|item| &**item) {
        Some(Node::Fields(fields)) => fields.keys().any(|field| is_sorted_by(Some(field))),
        _ => is_sorted_by(None),
    }
}
