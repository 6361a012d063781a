//! Choosing among the words that a field takes, and among a provider's models and their options.

use contracts::Provider;
use serde_json::{Map, Value, json};

use super::{choice::Choice, hints::Hints, kind::Move, random::weighted};
use crate::{
    build::Schema,
    driver::{LAUNCH, Model, meanings::Meaning},
};

/// How near the change a field stands, or one of the words that it takes.
pub fn hint(hints: &Hints, name: &str, field: &Schema) -> f64 {
    field.words().into_iter().chain([name]).map(|word| hints.of(word)).fold(0.0, f64::max)
}

/// Any of them, but rather one that stands near the change.
pub fn word(it: &mut Choice, words: &[Value]) -> Option<Value> {
    let favours = words.iter().map(|word| 1.0 + 12.0 * it.hints.of(word.as_str().unwrap_or_default()).powi(2));
    weighted(it.random, favours).map(|place| words[place].clone())
}

/// One of a provider's models, and some of its options.
pub fn model(it: &mut Choice, provider: Provider) -> Option<(String, Vec<Value>)> {
    let (models, hints) = (it.repertoire.models.get(&provider)?, it.hints);
    let favour = |model: &Model| 1.0 + 8.0 * model.options.iter().map(|(id, _)| hints.of(id)).sum::<f64>();
    let model = &models[weighted(it.random, models.iter().map(favour))?];
    let option = |(id, values): &(String, Vec<Value>)| {
        word(it, values).filter(|_| it.random.u8(..10) < 7).map(|value| json!({"id": id, "value": value}))
    };
    Some((model.slug.clone(), model.options.iter().filter_map(option).collect()))
}

/// The same as a client selects it, without the instance. A real account has options that a fake does not list, so one is
/// named for a word of the change.
pub fn selection(it: &mut Choice, provider: Provider) -> Option<Value> {
    let (model, mut options) = model(it, provider)?;
    let unlisted = it.hints.word(it.random).filter(|id| options.iter().all(|option| option["id"] != *id));
    let value = if it.random.bool() { json!("high") } else { json!(true) };
    options.extend(unlisted.map(|id| json!({"id": id, "value": value})));
    Some(json!({"model": model, "options": options}))
}

/// Other modes and another model for a new thread, as far as the build declares them.
pub fn of_a_start(it: &mut Choice) -> Map<String, Value> {
    let launch =
        it.repertoire.schemas.iter().find(|(kind, _)| matches!(kind, Move::Declared(own) if own.name == LAUNCH));
    let field = |(name, field): (&String, &Schema)| {
        let (is_selection, hints) = (Meaning::of(name) == Meaning::Selection, it.hints);
        let options =
            it.repertoire.models.get(&it.starts.provider).into_iter().flatten().flat_map(|model| &model.options);
        let hint =
            options.filter(|_| is_selection).map(|(id, _)| hints.of(id)).fold(hint(hints, name, field), f64::max);
        let value = match it.random.f64() < 0.1 + 0.8 * hint {
            true if is_selection => selection(it, it.starts.provider),
            true => word(it, &Vec::from_iter(field.words().into_iter().map(Value::from))),
            false => None,
        };
        Some((name.clone(), value?))
    };
    launch.into_iter().flat_map(|(_, schema)| &schema.properties).filter_map(field).collect()
}
