//! A JSON Schema as Markdown.

use serde_json::Value;

/// The root, in which references are resolved.
#[derive(Clone, Copy)]
pub struct Schema<'a>(pub &'a Value);

pub fn description(node: &Value) -> String {
    node["description"].as_str().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ")
}

pub fn properties(node: &Value) -> impl Iterator<Item = (&String, &Value)> {
    node["properties"].as_object().into_iter().flatten()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn literal(value: &Value) -> String {
    format!("`{}`", value.as_str().map_or_else(|| value.to_string(), str::to_owned))
}

impl<'a> Schema<'a> {
    /// A section for each variant of an enum of steps.
    pub fn steps(self, node: &'a Value) -> String {
        let section = |variant: &'a Value| match properties(variant).next() {
            None => format!("## {}\n\n{}\n\n", variant["const"].as_str().unwrap(), description(variant)),
            Some((name, argument)) => {
                format!("## {name}\n\n{}\n\n{}", description(variant), self.argument(argument))
            }
        };
        self.forms(node).into_iter().map(section).collect()
    }

    fn argument(self, node: &'a Value) -> String {
        let forms = self.forms(node);
        let Some(mapping) = forms.iter().find(|form| properties(form).next().is_some()) else {
            return format!("It takes {}.{}\n\n", self.kind(node), self.meanings(node));
        };
        let short = match mapping["required"][0].as_str() {
            Some(field) if forms.len() > 1 => format!("A text alone is its `{field}`.\n\n"),
            _ => String::new(),
        };
        self.fields(mapping) + &short
    }

    /// A table of an object's fields.
    pub fn fields(self, node: &'a Value) -> String {
        let row = |(name, field): (&String, &'a Value)| {
            let bold = if items(&node["required"]).any(|required| required == name) { "**" } else { "" };
            let meaning = (description(field) + &self.meanings(field)).replace('|', "\\|");
            format!("| {bold}`{name}`{bold} | {} | {} |\n", self.kind(field), meaning.trim())
        };
        let rows: String = properties(node).map(row).collect();
        if rows.is_empty() { rows } else { format!("| Field | Takes | Meaning |\n|---|---|---|\n{rows}\n") }
    }

    /// The alternatives that a node stands for, without null.
    fn forms(self, node: &'a Value) -> Vec<&'a Value> {
        if let Some(reference) = node["$ref"].as_str() {
            return self.forms(self.0.pointer(&reference[1..]).unwrap());
        }
        match ["oneOf", "anyOf", "allOf"].iter().find_map(|key| node[key].as_array()) {
            Some(inner) => inner.iter().flat_map(|form| self.forms(form)).collect(),
            None if node["type"] == "null" => Vec::new(),
            None => vec![node],
        }
    }

    fn kind(self, node: &'a Value) -> String {
        match node["$ref"].as_str().and_then(|reference| reference.rsplit('/').next()) {
            Some("ScriptStep") => return "[script steps](script.md)".into(),
            Some("ScenarioStep") => return "scenario steps".into(),
            _ => {}
        }
        let words = |form: &'a Value| {
            let literals = items(&form["enum"]).chain(form.get("const")).filter(|value| !value.is_null());
            let literals: Vec<_> = literals.map(literal).collect();
            match form["type"].as_str().or(form["type"][0].as_str()) {
                _ if !literals.is_empty() => literals.join(", "),
                Some("string") if form["examples"].is_array() => {
                    format!("a time, as in {}", literal(&form["examples"][0]))
                }
                Some("string") => "text".into(),
                Some("integer" | "number") => "a number".into(),
                Some("boolean") => "`true`, `false`".into(),
                Some("array") => format!("a list of {}", self.kind(&form["items"]).replace("a mapping", "mappings")),
                Some("object") => "a mapping".into(),
                _ => "anything".into(),
            }
        };
        self.forms(node).into_iter().map(words).collect::<Vec<_>>().join(", ")
    }

    /// What each value of an enum means, where its type says so.
    fn meanings(self, node: &'a Value) -> String {
        let explained = self.forms(node).into_iter().filter(|form| form["const"].is_string());
        explained.map(|form| format!("<br>{}: {}", literal(&form["const"]), description(form))).collect()
    }
}
