//! Replies that are too long for an agent's context. Each is kept, and given as an outline.

use std::{collections::VecDeque, sync::Mutex};

use contracts::lock;
use harness::{Error, Result};
use serde_json::{Map, Value, json};

/// The most JSON that a reply has.
pub const MOST_BYTES: usize = 24_000;
/// The field of an outline that says what was cut.
pub const CUT: &str = "cut";
/// What is left for the values of a reply that has that field.
const ROOM: usize = MOST_BYTES - 6_000;
const MOST_PLACES: usize = 30;
const MOST_KEPT: usize = 16;

/// The last ones, each with its number.
#[derive(Default)]
pub struct LongReplies(Mutex<VecDeque<(u64, Value)>>);

/// How much of a value an outline has.
#[derive(Clone, Copy)]
struct Budget {
    items: usize,
    characters: usize,
    /// Objects lose fields only as a last resort, since a client may hold them to a schema.
    fields: usize,
}

fn size(value: &Value) -> usize {
    value.to_string().len()
}

/// How many of the first parts with these sizes one reply has room for.
pub fn fitting(sizes: impl Iterator<Item = usize>) -> usize {
    let mut total = 0;
    let fits = |bytes: &usize| {
        total += bytes;
        total <= ROOM
    };
    sizes.take_while(fits).count()
}

/// `value` with short lists and texts. `cuts` gets the size, the place and the length of each that was longer.
fn shorten(value: &Value, at: &str, budget: Budget, cuts: &mut Vec<(usize, String, String)>) -> Value {
    let mut note = |length: usize, most: usize, what: &str| {
        cuts.extend((length > most).then(|| (size(value), at.to_owned(), format!("{most} of {length} {what}"))));
    };
    match value {
        Value::String(text) => {
            note(text.chars().count(), budget.characters, "characters");
            String::from_iter(text.chars().take(budget.characters)).into()
        }
        Value::Array(items) => {
            note(items.len(), budget.items, "items");
            let kept = items.iter().take(budget.items).enumerate();
            kept.map(|(place, item)| shorten(item, &format!("{at}/{place}"), budget, cuts)).collect()
        }
        Value::Object(fields) => {
            note(fields.len(), budget.fields, "fields");
            let place = |name: &str| format!("{at}/{}", name.replace('~', "~0").replace('/', "~1"));
            let kept = fields.iter().take(budget.fields);
            kept.map(|(name, field)| (name.clone(), shorten(field, &place(name), budget, cuts))).collect()
        }
        other => other.clone(),
    }
}

/// The fullest outline of `value` that fits, and what it lacks. `at` is its place in reply `number`.
fn outline(value: &Value, number: u64, at: &str) -> (Value, Value) {
    let all = usize::MAX;
    let budgets = [(20, 8000, all), (5, 1000, all), (2, 200, all), (1, 100, all), (0, 100, all), (0, 40, 8), (0, 0, 0)];
    let mut outlines = budgets.into_iter().map(|(items, characters, fields)| {
        let mut cuts = Vec::new();
        (shorten(value, at, Budget { items, characters, fields }, &mut cuts), cuts)
    });
    let (short, mut cuts) = outlines.find(|(short, _)| size(short) <= ROOM).unwrap_or_default();
    cuts.sort_by_key(|(bytes, ..)| std::cmp::Reverse(*bytes));
    let largest = cuts.iter().filter(|(_, at, _)| at.len() < 120).take(MOST_PLACES);
    let words = format!(
        "This is an outline of {} bytes. It is cut in {} places, and `largest` has some. \
         read_reply {{reply: {number}, at: PLACE}} gives any part.",
        size(value),
        cuts.len()
    );
    let largest =
        Map::from_iter(largest.map(|(bytes, at, shown)| (at.clone(), json!(format!("{shown}, {bytes} bytes")))));
    (short, json!({"note": words, "reply": number, "largest": largest}))
}

impl LongReplies {
    /// `reply` itself, unless it is too long.
    pub fn limit(&self, reply: Value) -> Value {
        if size(&reply) <= MOST_BYTES {
            return reply;
        }
        let mut kept = lock(&self.0);
        let number = kept.back().map_or(1, |(last, _)| last + 1);
        let (mut short, cut) = outline(&reply, number, "");
        short[CUT] = cut;
        kept.push_back((number, reply));
        kept.retain(|(own, _)| own + MOST_KEPT as u64 > number);
        short
    }

    /// The part at the JSON pointer `at`. Of a list or a text, it is as much as fits from the item or character `from`.
    pub fn read(&self, number: u64, at: &str, from: usize) -> Result<Value> {
        let kept = lock(&self.0);
        let gone = || Error::Invalid(format!("there is no reply {number}; the last {MOST_KEPT} long ones are kept"));
        let (_, reply) = kept.iter().find(|(own, _)| *own == number).ok_or_else(gone)?;
        let part = reply.pointer(at).ok_or_else(|| {
            Error::Invalid(format!("reply {number} has nothing at `{at:.200}`; a place is written as /runs/0/status"))
        })?;
        let page = |sizes: Vec<usize>| {
            let count = fitting(sizes.iter().skip(from).copied());
            (count, Some(from + count.max(1)).filter(|next| *next < sizes.len()))
        };
        Ok(match part {
            Value::String(text) => {
                let (count, next) = page(text.chars().map(|one| size(&one.to_string().into()) - 2).collect());
                json!({"value": String::from_iter(text.chars().skip(from).take(count)), "next": next})
            }
            Value::Array(items) => match (page(items.iter().map(|item| size(item) + 1).collect()), items.get(from)) {
                ((0, next), Some(item)) => {
                    let (short, cut) = outline(item, number, &format!("{at}/{from}"));
                    json!({"value": [short], "next": next, CUT: cut})
                }
                ((count, next), _) => {
                    json!({"value": Vec::from_iter(items.iter().skip(from).take(count)), "next": next})
                }
            },
            _ if size(part) > ROOM => {
                let (short, cut) = outline(part, number, at);
                json!({"value": short, CUT: cut})
            }
            _ => json!({"value": part}),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The whole of a part, read page by page.
    fn pages(replies: &LongReplies, at: &str) -> Vec<Value> {
        let (mut all, mut from) = (Vec::new(), Some(0));
        while let Some(mut page) = from.map(|from| replies.read(1, at, from as usize).unwrap()) {
            assert!(size(&page) <= MOST_BYTES);
            from = page["next"].as_u64();
            all.push(page["value"].take());
        }
        all
    }

    #[test]
    fn an_outline_fits_and_says_what_it_lacks_and_nothing_is_lost() {
        let (text, items) = ("é\n\"".repeat(20_000), Vec::from_iter((0..9000).map(|number| json!({"n": number}))));
        let replies = LongReplies::default();
        let short = replies.limit(json!({"a/b": text, "items": items, "name": "T"}));
        assert!(size(&short) <= MOST_BYTES && short["name"] == "T");
        assert!(short[CUT]["largest"]["/items"].as_str().unwrap().contains("of 9000 items"));
        assert_eq!(String::from_iter(pages(&replies, "/a~1b").iter().filter_map(Value::as_str)), text);
        assert!(pages(&replies, "/items").iter().filter_map(Value::as_array).flatten().eq(&items));
        assert!(replies.read(1, "/nothing", 0).is_err() && replies.read(2, "", 0).is_err());
    }

    #[test]
    fn a_short_reply_is_left_alone_and_any_shape_is_made_to_fit() {
        let replies = LongReplies::default();
        assert_eq!(replies.limit(json!({"a": [1, 2]})), json!({"a": [1, 2]}));
        let wide = Value::from_iter((0..20_000).map(|number| (format!("field{number}"), json!(number))));
        assert!(size(&replies.limit(json!({"list": [wide], "map": wide}))) <= MOST_BYTES);
        assert!(pages(&replies, "/list").len() == 1 && pages(&replies, "/map").len() == 1);
    }
}
