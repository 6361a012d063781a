//! Finding the script in a prompt.

/// The body of the last fenced block tagged `understudy`, wherever it stands in `prompt`.
///
/// Hosts put their own words before a prompt, so an opening fence need not start its line.
pub fn find(prompt: &str) -> Option<&str> {
    let mut last = None;
    let mut open: Option<(&str, usize)> = None;
    let mut offset = 0;
    for line in prompt.split_inclusive('\n') {
        let end = offset + line.len();
        match open {
            None => open = opening_fence(line).map(|fence| (fence, end)),
            Some((fence, start)) if line.trim_start().starts_with(fence) => {
                last = Some(&prompt[start..offset]);
                open = opening_fence(line).map(|fence| (fence, end));
            }
            Some(_) => {}
        }
        offset = end;
    }
    // As in Markdown, a block that is never closed runs to the end.
    open.map(|(_, start)| &prompt[start..]).or(last)
}

/// The tag may be in any case and stand beside a language, as in `yaml understudy`, since that gets it highlighted.
fn opening_fence(line: &str) -> Option<&str> {
    let (before, tags) = line.split_at(line.rfind(['`', '~'])? + 1);
    let words: Vec<_> = tags.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let is_ours = |word: &&str| word.eq_ignore_ascii_case("understudy");
    let is_language = |word: &&str| ["yaml", "yml", "json"].iter().any(|name| word.eq_ignore_ascii_case(name));
    // Words after a closing fence may speak of understudy, too.
    let is_tagged = words.iter().any(is_ours) && (words.len() == 1 || words.iter().any(is_language));
    let fence = &before[before.trim_end_matches(before.chars().next_back()?).len()..];
    (is_tagged && fence.len() >= 3).then_some(fence)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::script::{Step, parse};

    #[test]
    fn the_last_block_is_the_script_wherever_it_stands() {
        let prompt = "```understudy\n- say: a\n```\nUser: ```understudy\r\n- say: b\r\n```\r\n```yaml\n- say: c\n```";
        assert_eq!(parse(find(prompt).unwrap()).unwrap(), [Step::Say("b".into())]);
        assert_eq!(find("an understudy\n``understudy\n"), None);
    }

    #[test]
    fn the_tag_counts_in_any_case_and_beside_a_language() {
        let found = |tag: &str| find(&format!("```{tag}\n- hang\n```")).is_some();
        for tag in ["Understudy", " UNDERSTUDY ", "yaml understudy", "understudy YAML", "yml,understudy"] {
            assert!(found(tag), "{tag}");
        }
        for tag in ["yaml", "understudying", " is how understudy does it"] {
            assert!(!found(tag), "{tag}");
        }
    }

    #[test]
    fn a_longer_fence_holds_a_script_for_another_thread() {
        let inner = "- say: |\n    ```understudy\n    - say: inner\n    ```\n";
        assert_eq!(find(&format!("````understudy\n{inner}````")), Some(inner));
    }
}
