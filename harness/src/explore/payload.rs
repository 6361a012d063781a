//! Arguments from a schema. Its ids are live as a rule, and now and then stale, unknown or another thread's.

use contracts::t3::model::RunStatus;
use serde_json::{Map, Value};

use super::{choice::Choice, modes, moves, random::weighted};
use crate::{
    build::Schema,
    director::Standing,
    driver::meanings::{Meaning, UNFINISHED_MODES, makes_a_thread},
    operation::{Let, NewProject, Operation},
};

/// Times that no walk lives to see, and one that has passed.
const TIMES: [&str; 4] =
    ["2099-01-01T00:00:00.000Z", "2099-01-01T00:00:00.000Z", "2098-01-01T00:00:00.000Z", "2020-01-01T00:00:00.000Z"];
const INSTANCE: &str = "thread.providerInstanceId";
const UNKNOWN: &str = "unknown";

pub struct Payload<'a, 'b> {
    it: &'b mut Choice<'a>,
    name: &'a str,
    thread: &'a Standing,
    /// Whether a field has that thread's id, so that the next is for another.
    has_named_it: bool,
    /// With its options, once a field has needed either.
    model: Option<(String, Vec<Value>)>,
}

impl<'a, 'b> Payload<'a, 'b> {
    /// `name` is the command's, the method's or the tool's, and `thread` the one that it is about.
    pub fn new(it: &'b mut Choice<'a>, name: &'a str, thread: &'a Standing) -> Self {
        Self { it, name, thread, has_named_it: false, model: None }
    }

    /// None if a field that it must have cannot be made.
    pub fn make(mut self, schema: &Schema) -> Option<Value> {
        self.value("", schema, true)
    }

    fn chance(&mut self, chance: f64) -> bool {
        self.it.random.f64() < chance
    }

    fn value(&mut self, field: &str, schema: &Schema, is_required: bool) -> Option<Value> {
        let (nulls, mut forms): (Vec<_>, Vec<_>) =
            schema.forms().into_iter().partition(|form| form.kind.as_deref() == Some("null"));
        // An optional field has one null for being absent.
        let takes_null = nulls.len() > usize::from(!is_required);
        let meaning = Meaning::of(field);
        if takes_null && (meaning == Meaning::Outside || self.chance(0.35)) {
            return Some(Value::Null);
        }
        let tags = |form: &Schema| {
            Vec::from_iter(
                form.properties.values().filter(|tag| tag.choices.len() == 1).map(|tag| tag.choices[0].clone()),
            )
        };
        let is_odd = |word: &Value| {
            word == "NaN"
                || word == "Infinity"
                || word == "-Infinity"
                || UNFINISHED_MODES.iter().any(|mode| word == mode)
        };
        forms.retain(|form| !form.choices.iter().chain(&tags(form)).any(is_odd));
        let hint = |word: &Value| self.it.hints.of(word.as_str().unwrap_or_default());
        // A text beside a record is that record written as JSON.
        let has_records = forms.iter().any(|form| !form.properties.is_empty());
        let favour = |form: &&Schema| match form.choices.iter().chain(&tags(form)).map(hint).fold(0.0, f64::max) {
            _ if has_records && form.properties.is_empty() && form.choices.is_empty() => 0.1,
            hint => 1.0 + 4.0 * hint,
        };
        let favours = Vec::from_iter(forms.iter().map(favour));
        let form = forms[weighted(self.it.random, favours.into_iter())?];
        if !form.choices.is_empty() {
            return modes::word(self.it, &form.choices);
        }
        match (meaning, form.kind.as_deref()) {
            (Meaning::Outside, _) => None,
            (Meaning::Selection, _) => self.selection(),
            (Meaning::Options, _) => Some(self.model()?.1.into()),
            (_, Some("boolean")) => Some(self.it.random.bool().into()),
            (_, Some("integer" | "number")) => Some(self.number(meaning, form).into()),
            (_, Some("array")) => {
                let (item, least) = (form.items.as_deref()?, form.bound("minItems").unwrap_or(0) as usize);
                let is_words = item.forms().iter().all(|form| form.properties.is_empty());
                let count = if is_words || least > 0 { self.it.random.usize(1..=2).max(least) } else { 0 };
                (0..count).map(|_| self.value(field, item, true)).collect()
            }
            (_, Some("object")) => self.record(form),
            _ => self.text(field, meaning).map(Value::from),
        }
    }

    fn record(&mut self, form: &Schema) -> Option<Value> {
        // Of a few optional fields, one is as a rule the point of the call.
        let (mut fields, usual) =
            (Map::new(), if form.properties.len() > form.required.len() + 2 { 0.25 } else { 0.6 });
        for (name, schema) in &form.properties {
            let is_required = form.required.contains(name);
            let hint = modes::hint(self.it.hints, name, schema);
            // A command gets its id when it is sent, and no call is to wait long.
            let is_added =
                name == "commandId" && form.properties.get("type").is_some_and(|tag| tag.words().contains(self.name));
            if !is_added
                && (is_required || Meaning::of(name) == Meaning::Timeout || self.chance(usual + (0.85 - usual) * hint))
            {
                match self.value(name, schema, is_required) {
                    Some(value) => drop(fields.insert(name.clone(), value)),
                    None if is_required => return None,
                    None => {}
                }
            }
        }
        Some(fields.into())
    }

    /// Small ones meet the bounds of a walk's few runs and items.
    fn number(&mut self, meaning: Meaning, form: &Schema) -> i64 {
        let least = form.bound("minimum").or(form.bound("exclusiveMinimum").map(|bound| bound + 1)).unwrap_or(0);
        let most = form.bound("maximum").unwrap_or(i64::MAX);
        let wanted = match meaning {
            Meaning::Timeout => 50,
            Meaning::Period => 86_400_000,
            _ if self.chance(0.15) => self.it.hints.number(self.it.random).unwrap_or(most.min(100)),
            _ => least + self.it.one_of(&[0, 0, 1, 1, 2, 3, 5]).unwrap_or(0),
        };
        wanted.min(most).max(least)
    }

    fn text(&mut self, field: &str, meaning: Meaning) -> Option<String> {
        let is_stray = self.chance(0.08);
        let any = self.it.exactly(|_| true)?;
        let owner = if is_stray { any } else { self.thread };
        Some(match meaning {
            Meaning::Thread if makes_a_thread(self.name, field) != is_stray => self.new_id()?,
            Meaning::Thread if std::mem::replace(&mut self.has_named_it, true) => moves::id_of(any),
            Meaning::Thread => moves::id_of(self.thread),
            Meaning::Run => {
                let wants_queued = field.to_lowercase().contains("queue")
                    || self.name.contains("queue") && !field.starts_with("target");
                let favour = |(_, status): &(String, RunStatus)| match status {
                    RunStatus::Queued if wants_queued => 8.0,
                    RunStatus::Running if !wants_queued => 3.0,
                    _ => 1.0,
                };
                let run = weighted(self.it.random, owner.runs.iter().map(favour));
                run.map_or(UNKNOWN.to_owned(), |place| format!("${}.run", owner.runs[place].0))
            }
            Meaning::Message if self.name.contains("edit") != is_stray => {
                format!("${}.message", self.it.random.choice(&owner.runs)?.0)
            }
            Meaning::Message | Meaning::NewId => self.new_id()?,
            Meaning::Task => {
                let is_its =
                    |child: &Standing| child.parent.as_ref().is_some_and(|parent| is_stray || *parent == owner.name);
                self.it.exactly(is_its).map_or(UNKNOWN.to_owned(), moves::task_of)
            }
            Meaning::Project => self.read(owner, "thread.projectId")?,
            Meaning::Instance => self.read(self.thread, INSTANCE)?,
            Meaning::Model => self.model()?.0,
            Meaning::RequestKey => format!("request-{}", self.it.random.u8(1..=2)),
            Meaning::OtherId => self.other_id(field, owner)?,
            Meaning::Folder => format!("${}", NewProject::folder_of(self.it.projects().next()?)),
            Meaning::File => self.it.one_of(&["README.md", "a.txt", "b/c.txt"])?.to_owned(),
            Meaning::Branch => self.it.one_of(&["main", "main", "side"])?.to_owned(),
            Meaning::Time => self.it.one_of(&TIMES)?.to_owned(),
            Meaning::TimeOfDay => self.it.one_of(&["03:30", "23:59"])?.to_owned(),
            _ => match self.it.random.u8(..7) {
                0 => self.it.hints.word(self.it.random).unwrap_or("Word").to_owned(),
                // A search for these finds something.
                1 => self.it.one_of(&["message", "Project", &self.thread.name])?.to_owned(),
                2 => " ".to_owned(),
                _ => format!("Text {}.", self.it.name("x")),
            },
        })
    }

    /// An id that an earlier answer had under that name, or else one from the list in the projection that the name suggests.
    fn other_id(&mut self, field: &str, owner: &Standing) -> Option<String> {
        let mut found = Vec::new();
        for (name, result) in self.it.results {
            find(result, "result".to_owned(), field, &mut |path| found.push((name.clone(), path)));
        }
        let thing =
            field.to_lowercase().trim_end_matches('s').trim_end_matches("id").trim_start_matches("parent").to_owned();
        let lists = self
            .it
            .repertoire
            .lists
            .iter()
            .filter(|list| !thing.is_empty() && list.to_lowercase().ends_with(&format!("{thing}s")));
        match (lists.min_by_key(|list| list.len()), self.it.random.choice(found)) {
            (Some(list), _) => {
                let place = if self.chance(0.7) { format!("size({list}) - 1") } else { "0".to_owned() };
                self.read(owner, &format!("size({list}) > 0 ? {list}[{place}].id : '{UNKNOWN}'"))
            }
            (None, Some((result, path))) => self.reading(None, Some(result), &path),
            (None, None) => Some("one".to_owned()),
        }
    }

    /// Walks share a server, so it is made from the id of the walk's own project.
    fn new_id(&mut self) -> Option<String> {
        let own = self.it.name("n");
        self.read(self.thread, &format!("'{own}-' + thread.projectId"))
    }

    fn read(&mut self, thread: &Standing, value: &str) -> Option<String> {
        self.reading(Some(thread.name.clone()), None, value)
    }

    fn reading(&mut self, thread: Option<String>, result: Option<String>, value: &str) -> Option<String> {
        let (name, value) = (self.it.name("v"), value.to_owned().try_into().ok()?);
        self.it.readings.push(Operation::Let(Let { thread, result, value, name: name.clone() }));
        Some(format!("${name}"))
    }

    fn model(&mut self) -> Option<(String, Vec<Value>)> {
        self.model = self.model.take().or_else(|| modes::model(self.it, self.thread.provider));
        self.model.clone()
    }

    fn selection(&mut self) -> Option<Value> {
        let mut selection = modes::selection(self.it, self.thread.provider)?;
        selection["instanceId"] = self.read(self.thread, INSTANCE)?.into();
        Some(selection)
    }
}

/// Tells the expression for each text in `value` whose field could be meant by `field`. A bare `id` can mean any that ends so.
fn find(value: &Value, path: String, field: &str, found: &mut impl FnMut(String)) {
    match value {
        Value::Array(items) => {
            items.iter().take(3).zip(0..).for_each(|(item, at)| find(item, format!("{path}[{at}]"), field, found))
        }
        Value::Object(fields) => {
            for (name, inner) in fields.iter().filter(|(name, _)| name.chars().all(|c| c.is_ascii_alphabetic())) {
                match inner.is_string() && (name == field || field == "id" && Meaning::of(name) == Meaning::OtherId) {
                    true => found(format!("{path}.{name}")),
                    false => find(inner, format!("{path}.{name}"), field, found),
                }
            }
        }
        _ => {}
    }
}
