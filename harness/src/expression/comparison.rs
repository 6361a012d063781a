//! Whether two values are of types that could be equal. CEL calls `1 != '1'` true, which proves nothing.

use cel::common::{
    types::{CelList, CelMap, Kind},
    value::Val,
};

/// What comparing two values says about their types.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Fit {
    /// Nothing: one is null, or there was nothing to compare.
    #[default]
    Open,
    Never(&'static str, &'static str),
    Alike,
}

impl Fit {
    /// Of two comparisons of which either would do, as with the items of a list whose types vary.
    pub fn or(self, other: Self) -> Self {
        if self == Self::Open || other == Self::Alike { other } else { self }
    }

    pub fn of(one: &dyn Val, other: &dyn Val) -> Self {
        let (Some(left), Some(right)) = (type_name(one), type_name(other)) else { return Self::Open };
        if left != right {
            return Self::Never(left, right);
        }
        let is_never = |fit: &Self| matches!(fit, Self::Never(..));
        let inner = if let (Some(one), Some(other)) = (one.downcast_ref::<CelList>(), other.downcast_ref::<CelList>()) {
            let mut pairs = one.inner().iter().zip(other.inner()).map(|(one, other)| Self::of(&**one, &**other));
            pairs.find(is_never)
        } else if let (Some(one), Some(other)) = (one.downcast_ref::<CelMap>(), other.downcast_ref::<CelMap>()) {
            let of_key = |(key, one): (&dyn Val, &dyn Val)| {
                let same = other.inner().iter().find(|(own, _)| own.inner().equals(key))?;
                Some(Self::of(one, &**same.1))
            };
            one.inner().iter().map(|(key, value)| (key.inner(), &**value)).filter_map(of_key).find(is_never)
        } else {
            None
        };
        inner.unwrap_or(Self::Alike)
    }

    /// For `item in all`, which looks at a list's items or a map's keys.
    pub fn within(item: &dyn Val, all: &dyn Val) -> Self {
        let (mut fit, Some(all)) = (Self::Open, all.as_iterable()) else { return Self::Open };
        let mut items = all.iter();
        while let Some(other) = items.next().filter(|_| fit != Self::Alike) {
            fit = fit.or(Self::of(item, other));
        }
        fit
    }
}

fn type_name(value: &dyn Val) -> Option<&'static str> {
    Some(match value.get_type().kind() {
        Kind::NullType => return None,
        Kind::Int | Kind::UInt | Kind::Double => "a number",
        Kind::String => "a text",
        Kind::Boolean => "true or false",
        Kind::Bytes => "bytes",
        Kind::List => "a list",
        Kind::Map => "a map",
        _ => "a type",
    })
}
