//! A file of TypeScript or JavaScript, as the words of it that can run.

use std::{fs, ops::Range, path::Path};

use tree_sitter::{Node, Parser, Tree};

const EXTENSIONS: [&str; 8] = ["ts", "mts", "cts", "tsx", "js", "mjs", "cjs", "jsx"];
/// What leaves no code behind.
const ERASED: [&str; 17] = [
    "comment",
    "hash_bang_line",
    "type_annotation",
    "type_arguments",
    "type_parameters",
    "type_predicate_annotation",
    "asserts_annotation",
    "type_alias_declaration",
    "interface_declaration",
    "ambient_declaration",
    "implements_clause",
    "function_signature",
    "method_signature",
    "abstract_method_signature",
    "index_signature",
    "accessibility_modifier",
    "override_modifier",
];
/// A line with nothing else does nothing, and V8 gives these to the block on either side.
const PUNCTUATION: [&str; 16] = ["{", "}", "(", ")", "[", "]", ",", ";", ":", "?", ".", "=>", "${", "`", "\"", "'"];
const FUNCTIONS: [&str; 7] = [
    "arrow_function",
    "function_declaration",
    "function_expression",
    "generator_function",
    "generator_function_declaration",
    "method_definition",
    "public_field_definition",
];

pub fn is_code(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, end)| EXTENSIONS.contains(&end))
}

pub fn is_function(node: Node) -> bool {
    FUNCTIONS.contains(&node.kind())
}

/// A word or an operator, or one line of a longer text.
#[derive(Clone, Debug)]
pub struct Token {
    pub bytes: Range<usize>,
    /// Counted from 1, by line feeds.
    pub line: u32,
    /// Whether it is in no function, and so runs only as its module loads.
    pub is_top_level: bool,
}

pub struct Source {
    /// Without any byte-order mark.
    pub text: String,
    pub tree: Tree,
    /// In the order of the text.
    pub tokens: Vec<Token>,
}

impl Source {
    pub fn read(path: &Path) -> Option<Self> {
        let text = String::from_utf8_lossy(&fs::read(path).ok()?).trim_start_matches('\u{feff}').to_owned();
        Self::parse(text, path.extension()?.to_str()?.ends_with('x'))
    }

    fn parse(text: String, has_jsx: bool) -> Option<Self> {
        let language =
            if has_jsx { tree_sitter_typescript::LANGUAGE_TSX } else { tree_sitter_typescript::LANGUAGE_TYPESCRIPT };
        let mut parser = Parser::new();
        parser.set_language(&language.into()).ok()?;
        let tree = parser.parse(&text, None)?;
        let (mut tokens, mut open) = (Vec::new(), vec![(tree.root_node(), true)]);
        while let Some((node, is_top_level)) = open.pop() {
            if node.child_count() > 0 {
                let is_top_level = is_top_level && !is_function(node);
                open.extend(running_parts(node).into_iter().rev().map(|part| (part, is_top_level)));
            } else if !PUNCTUATION.contains(&node.kind()) {
                let mut start = node.start_byte();
                for (piece, line) in text[node.byte_range()].split('\n').zip(node.start_position().row as u32 + 1..) {
                    let bytes = start + piece.len() - piece.trim_start().len()..start + piece.trim_end().len();
                    tokens.extend((!bytes.is_empty()).then_some(Token { bytes, line, is_top_level }));
                    start += piece.len() + 1;
                }
            }
        }
        Some(Self { text, tree, tokens })
    }

    pub fn word(&self, token: &Token) -> &str {
        &self.text[token.bytes.clone()]
    }

    pub fn on_lines(&self, first: u32, last: u32) -> &[Token] {
        let place = |line: u32| self.tokens.partition_point(|token| token.line < line);
        &self.tokens[place(first)..place(last + 1)]
    }

    pub fn within(&self, bytes: Range<usize>) -> &[Token] {
        let place = |byte: usize| self.tokens.partition_point(|token| token.bytes.start < byte);
        &self.tokens[place(bytes.start)..place(bytes.end)]
    }
}

/// The children of a node that are still there once its types are gone.
fn running_parts(node: Node) -> Vec<Node> {
    let mut parts: Vec<_> = node.children(&mut node.walk()).collect();
    match node.kind() {
        "as_expression" | "satisfies_expression" | "non_null_expression" => parts.truncate(1),
        "import_statement" | "import_specifier" | "export_statement" | "export_specifier" => {
            let declares_a_type = node.child_by_field_name("declaration").is_some_and(|it| ERASED.contains(&it.kind()));
            if declares_a_type || parts.iter().any(|part| part.kind() == "type") {
                parts.clear();
            }
        }
        "public_field_definition" if node.child_by_field_name("value").is_none() => parts.clear(),
        _ => {}
    }
    parts.retain(|part| !ERASED.contains(&part.kind()));
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn types_comments_and_brackets_cannot_run_and_each_line_of_a_text_can() {
        let text = "import type { A } from 'a';\nexport interface B {\n  b: 1;\n}\n// note\nconst f = (\n  x: {\n    y: A;\n  },\n\
                    ) =>\n  sql`\n    SELECT /* 1 */\n\n  ` as {\n    z: 1;\n  };\n";
        let source = Source::parse(text.into(), false).unwrap();
        let words = source.tokens.iter().map(|token| (token.line, source.word(token), token.is_top_level));
        assert_eq!(
            Vec::from_iter(words),
            [
                (6, "const", true),
                (6, "f", true),
                (6, "=", true),
                (7, "x", false),
                (11, "sql", false),
                (12, "SELECT /* 1 */", false)
            ]
        );
    }
}
