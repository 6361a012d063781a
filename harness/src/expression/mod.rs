//! Expressions in [CEL](https://cel.dev), held to a stricter rule than CEL's own: a misspelt field never passes, and nor
//! does a comparison of types that can never be equal.
//!
//! CEL forgets an error when the other side of `||` or `&&`, or another item of `exists` or `all`, decides the result,
//! and it never looks at the body of a macro over an empty list. So [`tree`] makes each use of a field, each
//! comparison and each new value a call that [`evaluate`] keeps a record of.

mod comparison;
mod evaluate;
mod size;
mod tree;

use std::{
    fmt,
    sync::{Arc, LazyLock},
};

use cel::{Env, extensions};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::evaluate::{Evaluated, Failure};
use self::tree::Tree;

const MOST_CHARACTERS: usize = 2000;
const MOST_BRACKETS: usize = 16;
/// The parser recurses for each operator, before anything can count them, and evaluation a few times for each.
const STACK: usize = 64 << 20;

static LANGUAGE: LazyLock<Arc<Env>> = LazyLock::new(|| {
    // `a.?b` would take a misspelt field for an empty one.
    let mut language = Env::stdlib().with_optional_support(false);
    extensions::strings(&mut language).and_then(|()| extensions::lists(&mut language)).expect("no two are alike");
    Arc::new(language)
});

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(inline, with = "String")]
pub struct Expression {
    source: String,
    tree: Arc<Tree>,
}

impl TryFrom<String> for Expression {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        if source.chars().count() > MOST_CHARACTERS {
            return Err("the expression is longer than the limit of 2,000 characters".into());
        }
        if depth_of_brackets(&source) > MOST_BRACKETS {
            return Err("the expression has brackets nested deeper than the limit of 16".into());
        }
        let tree = on_deep_stack("does not parse", || parse(&source))??;
        Ok(Self { source, tree: Arc::new(tree) })
    }
}

/// `failure` is what to say of the expression if the language panics.
fn on_deep_stack<T: Send>(failure: &str, work: impl FnOnce() -> T + Send) -> Result<T, String> {
    std::thread::scope(|scope| {
        let worker = std::thread::Builder::new().stack_size(STACK).spawn_scoped(scope, work);
        worker.map_err(|error| error.to_string())?.join().map_err(|_| format!("the expression {failure}"))
    })
}

fn parse(source: &str) -> Result<Tree, String> {
    let program = LANGUAGE.compile(source).map_err(|errors| {
        let first = errors.errors.first().map(|error| format!(" at column {}: {:.200}", error.pos.1, error.msg));
        let is_javascript = source.contains("=>") || source.contains("===");
        let advice = if is_javascript { ". CEL writes `list.map(x, x.field)` and `==`" } else { "" };
        format!("the expression does not parse{}{advice}", first.unwrap_or_default())
    })?;
    Tree::of(program.expression().clone())
}

fn depth_of_brackets(source: &str) -> usize {
    let depths = source.chars().scan(0_usize, |depth, c| {
        *depth = (*depth + usize::from("([{".contains(c))).saturating_sub(usize::from(")]}".contains(c)));
        Some(*depth)
    });
    depths.max().unwrap_or_default()
}

impl From<Expression> for String {
    fn from(expression: Expression) -> Self {
        expression.source
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.source.fmt(f)
    }
}

impl Expression {
    /// The variables that it reads. A text such as `'$T'` is one of them.
    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.tree.variables.iter().map(String::as_str)
    }

    /// The fields that it names.
    pub fn fields(&self) -> impl Iterator<Item = &str> {
        self.tree.sites.iter().map(|site| site.key.as_str())
    }

    /// Each field that it compares with a text that is spelt out, and that text.
    pub fn compared_texts(&self) -> impl Iterator<Item = (&str, &str)> {
        self.tree.compared_texts.iter().map(|(field, text)| (&**field, &**text))
    }
}

/// Whether a text is meant as a `$name`. `$$` stands for a plain `$`, and `$5 each` is no name.
pub fn is_placeholder(text: &str) -> bool {
    text.strip_prefix('$')
        .is_some_and(|name| name.starts_with(char::is_alphabetic) && !name.contains(char::is_whitespace))
}

/// A text that is no `$name`, with the escape at its start undone.
pub fn unescaped(text: &str) -> &str {
    if text.starts_with("$$") { &text[1..] } else { text }
}

#[cfg(test)]
mod tests;
