//! About how much memory a value takes, so that an expression can be stopped before it has taken too much.

use cel::common::{
    types::{CelBytes, CelList, CelMap, CelString},
    value::Val,
};

/// What any value takes, besides its text or its items.
const NODE: usize = 64;

/// The methods whose result can be far larger than all their arguments together.
pub const GROWING: [&str; 3] = ["replace", "join", "split"];

pub fn of(value: &dyn Val) -> usize {
    NODE + if let Some(text) = value.downcast_ref::<CelString>() {
        text.inner().len()
    } else if let Some(bytes) = value.downcast_ref::<CelBytes>() {
        bytes.inner().len()
    } else if let Some(list) = value.downcast_ref::<CelList>() {
        list.inner().iter().map(|item| of(&**item)).sum()
    } else if let Some(map) = value.downcast_ref::<CelMap>() {
        map.inner().iter().map(|(key, value)| of(key.inner()) + of(&**value)).sum()
    } else {
        0
    }
}

/// How much one of [`GROWING`] would add to its target, which is the first of `operands`.
pub fn growth(method: &str, operands: &[cel::Value]) -> usize {
    use cel::Value::{List, String};
    match (method, operands) {
        ("replace", [String(text), String(old), String(new), ..]) => {
            text.matches(old.as_str()).count().saturating_mul(new.len())
        }
        ("join", [List(items), String(between)]) => items.len().saturating_mul(between.len()),
        ("split", [String(text), String(between), ..]) => text.matches(between.as_str()).count().saturating_mul(NODE),
        _ => 0,
    }
}
