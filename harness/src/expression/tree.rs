//! A parsed expression, with a call in each place that its evaluation must keep a record of.

use cel::{
    Context, ExecutionError, IdedExpr, ResolveResult,
    common::ast::{CallExpr, EntryExpr, Expr, ListExpr, LiteralValue, operators},
};
use indexmap::IndexSet;

use super::{LANGUAGE, is_placeholder, size::GROWING, unescaped};

/// `@field(value, site)` reads or tests a field. No expression can spell such a name.
pub const FIELD: &str = "@field";
/// `@items(list)` counts what a macro goes through.
pub const ITEMS: &str = "@items";
/// `@compare(one, other, place, is_in)` is `one == other` or `one in other`.
pub const COMPARE: &str = "@compare";
/// `@made(value)` counts the memory of a value that is new, or is about to be copied.
pub const MADE: &str = "@made";
/// `@grow(method, [target, arguments…])` calls a method, if there is room for its result.
pub const GROW: &str = "@grow";
/// `masked(value)` takes out what differs between equal runs.
pub const MASKED: &str = "masked";

const MOST_DEPTH: usize = 48;

#[derive(Debug, Default)]
pub struct Tree {
    pub root: IdedExpr,
    pub sites: Vec<Site>,
    /// How many places compare two values.
    pub comparisons: usize,
    pub variables: IndexSet<String>,
    /// Each field that is compared with a text that is spelt out, and that text.
    pub compared_texts: Vec<(String, String)>,
}

/// One place where an expression names a field.
#[derive(Debug)]
pub struct Site {
    pub key: String,
    /// Whether it is in `has()`.
    pub is_test: bool,
}

impl Tree {
    pub fn of(mut root: IdedExpr) -> Result<Self, String> {
        let mut tree = Self::default();
        tree.rewrite(&mut root, &mut Vec::new(), 0)?;
        Ok(Self { root, ..tree })
    }

    /// `bound` are the variables of the macros around `node`.
    fn rewrite(&mut self, node: &mut IdedExpr, bound: &mut Vec<String>, depth: usize) -> Result<(), String> {
        if depth > MOST_DEPTH {
            return Err("the expression is nested deeper than the limit of 48 operations".into());
        }
        let mut inner = |tree: &mut Self, node: &mut IdedExpr| tree.rewrite(node, bound, depth + 1);
        match &mut node.expr {
            Expr::Literal(LiteralValue::String(text)) if is_placeholder(text.inner()) => {
                self.variables.insert(text.inner().to_owned());
                node.expr = Expr::Ident(text.inner().to_owned());
            }
            Expr::Literal(LiteralValue::String(text)) => *text = unescaped(text.inner()).to_owned().into(),
            Expr::Literal(_) => {}
            Expr::Ident(name) => {
                let name = name.clone();
                // `bytes` is a count of `measure`. No value of T3's has the type of that name.
                let is_variable = !bound.contains(&name) && (name == "bytes" || !is_declared(node));
                self.variables.extend(is_variable.then_some(name));
            }
            Expr::Select(select) => {
                inner(self, &mut select.operand)?;
                node.expr = self.site(std::mem::take(&mut select.operand), select.field.clone(), select.test);
            }
            Expr::Call(call) => {
                check_function(call)?;
                self.compared_texts.extend(compared_texts(call));
                call.target.as_deref_mut().into_iter().chain(&mut call.args).try_for_each(|node| inner(self, node))?;
                if let [operand, IdedExpr { expr: Expr::Literal(LiteralValue::String(key)), .. }] = &mut call.args[..]
                    && call.func_name == operators::INDEX
                {
                    node.expr = self.site(std::mem::take(operand), key.inner().to_owned(), false);
                } else {
                    node.expr = self.watched(std::mem::take(call));
                }
            }
            Expr::List(list) => {
                for item in &mut list.elements {
                    inner(self, item)?;
                    count(item);
                }
            }
            Expr::Map(map) => {
                for entry in &mut map.entries {
                    let EntryExpr::MapEntry(entry) = &mut entry.expr else { return Err(NO_MESSAGES.into()) };
                    inner(self, &mut entry.key).and_then(|()| inner(self, &mut entry.value))?;
                    [&mut entry.key, &mut entry.value].into_iter().for_each(count);
                }
            }
            Expr::Comprehension(each) => {
                inner(self, &mut each.iter_range).and_then(|()| inner(self, &mut each.accu_init))?;
                each.iter_range.expr = call(ITEMS, vec![std::mem::take(&mut each.iter_range)]);
                let outer = bound.len();
                bound.extend([&each.iter_var, &each.accu_var].into_iter().chain(&each.iter_var2).cloned());
                for node in [&mut each.loop_cond, &mut each.loop_step, &mut each.result] {
                    self.rewrite(node, bound, depth + 1)?;
                }
                bound.truncate(outer);
            }
            Expr::Struct(_) | Expr::Unspecified => return Err(NO_MESSAGES.into()),
        }
        Ok(())
    }

    fn watched(&mut self, mut inner: CallExpr) -> Expr {
        match inner.func_name.as_str() {
            operator @ (operators::EQUALS | operators::NOT_EQUALS | operators::IN) => {
                let place = LiteralValue::Int((self.comparisons as i64).into());
                self.comparisons += 1;
                let is_in = LiteralValue::Boolean((operator == operators::IN).into());
                inner.args.extend([place, is_in].map(|value| node(Expr::Literal(value))));
                let compared = call(COMPARE, inner.args);
                if operator == operators::NOT_EQUALS {
                    call(operators::LOGICAL_NOT, vec![node(compared)])
                } else {
                    compared
                }
            }
            // A macro adds to its result in place as long as that has this shape, and each item is counted by itself.
            operators::ADD if matches!(&inner.args[0].expr, Expr::Ident(name) if name.starts_with('@')) => {
                Expr::Call(inner)
            }
            method if GROWING.contains(&method) => {
                let operands = inner.target.map(|target| *target).into_iter().chain(inner.args).collect();
                let method = Expr::Literal(LiteralValue::String(method.to_owned().into()));
                call(MADE, vec![node(call(GROW, vec![node(method), node(Expr::List(ListExpr::new(operands)))]))])
            }
            name if name == operators::ADD || name.starts_with(char::is_alphabetic) => {
                call(MADE, vec![node(Expr::Call(inner))])
            }
            _ => Expr::Call(inner),
        }
    }

    fn site(&mut self, operand: IdedExpr, key: String, is_test: bool) -> Expr {
        let number = Expr::Literal(LiteralValue::Int((self.sites.len() as i64).into()));
        self.sites.push(Site { key, is_test });
        call(FIELD, vec![operand, node(number)])
    }
}

fn compared_texts(call: &CallExpr) -> Vec<(String, String)> {
    let is_a_comparison = [operators::EQUALS, operators::NOT_EQUALS, operators::IN].contains(&call.func_name.as_str());
    let field =
        call.args.iter().find_map(|node| if let Expr::Select(it) = &node.expr { Some(&it.field) } else { None });
    let others = call.args.iter().flat_map(|node| match &node.expr {
        Expr::List(list) => &list.elements[..],
        _ => std::slice::from_ref(node),
    });
    // In `'title' in r.thread` the text is a field's name.
    let is_a_key = call.func_name == operators::IN && !matches!(call.args[0].expr, Expr::Select(_));
    let pair = |node: &IdedExpr| match &node.expr {
        Expr::Literal(LiteralValue::String(text)) if is_a_comparison && !is_a_key && !is_placeholder(text.inner()) => {
            Some((field?.clone(), text.inner().to_owned()))
        }
        _ => None,
    };
    others.filter_map(pair).collect()
}

const NO_MESSAGES: &str = "the expression builds a protocol buffer, and there are none here";

fn call(name: &str, args: Vec<IdedExpr>) -> Expr {
    Expr::Call(CallExpr { func_name: name.to_owned(), target: None, args })
}

fn node(expr: Expr) -> IdedExpr {
    IdedExpr { id: 0, expr }
}

/// Has the value of an item counted, which a list or a map is about to copy.
fn count(item: &mut IdedExpr) {
    if !matches!(&item.expr, Expr::Call(call) if call.func_name == MADE) {
        item.expr = call(MADE, vec![std::mem::take(item)]);
    }
}

/// Calls a method of the language on the first of `operands`.
pub fn call_method(method: &str, operands: &[cel::Value]) -> ResolveResult {
    let mut context = Context::with_env(LANGUAGE.clone());
    let mut names = operands.iter().enumerate().map(|(place, operand)| {
        context.add_variable_from_value(format!("@{place}"), operand.clone());
        node(Expr::Ident(format!("@{place}")))
    });
    let (target, args) = (names.next().map(Box::new), names.collect());
    context.resolve(&node(Expr::Call(CallExpr { func_name: method.to_owned(), target, args })))
}

/// Whether the language itself knows what `node` names.
fn is_declared(node: &IdedExpr) -> bool {
    !matches!(Context::with_env(LANGUAGE.clone()).resolve(node), Err(ExecutionError::UndeclaredReference(_)))
}

/// The language finds a function only when it is called, so it is called here with nulls.
fn check_function(call: &CallExpr) -> Result<(), String> {
    let (name, null) = (&call.func_name, node(Expr::Literal(LiteralValue::Null)));
    let (target, args) = (call.target.as_ref().map(|_| Box::new(null.clone())), vec![null; call.args.len()]);
    let probe = node(Expr::Call(CallExpr { func_name: name.clone(), target, args }));
    if name == MASKED && call.target.is_none() && call.args.len() == 1 || is_declared(&probe) {
        return Ok(());
    }
    let advice = match name.as_str() {
        "includes" => "; CEL has `text.contains(part)` and `item in list`",
        "some" => "; CEL has `list.exists(x, …)`",
        "every" => "; CEL has `list.all(x, …)`",
        "find" => "; CEL has `list.filter(x, …)[0]`",
        _ => "",
    };
    Err(format!("the expression calls `{name}`, which is no function of CEL in that form{advice}"))
}
