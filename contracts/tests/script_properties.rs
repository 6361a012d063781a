//! Seeded properties of the script parser. Nothing here is played.

use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};
use t3_understudy_contracts::{
    rules::Rules,
    script::{self, Step},
};

const STEPS: &[&str] = &[
    "- say: hello\n",
    "- think: |\n    two\n    lines\n",
    "- sleep: 20s\n",
    "- &again {gate: one}\n- *again\n",
    "- exit: SIGKILL\n",
    "- fail: usage-limit\n",
    "- hang\n",
    "- patch: {when: {type: result}, set: {a: [1, null]}}\n",
    "- split: 3\n",
    "- edit: {path: a/b.txt, text: \"one\\n\"}\n",
    "- search: {pattern: 'a+', path: .}\n",
    "- todo: [a, {text: b, status: completed}]\n",
    "- question: {text: a, options: [b, c]}\n",
    "- subagent:\n    task: a\n    steps: [read: b, say: c]\n",
    "- rate_limit: 90\n",
    "- after_turn: [disown, next_process: {when: a+, steps: [hang]}]\n",
    "- policy:\n    steer: late\n",
    "- reply: {to: prompt, error: \"no\\n\"}\n",
];

/// What has a meaning in YAML, or to the search for a block.
const MARKS: &[&str] = &[
    "-",
    ":",
    " ",
    "\n",
    "\r",
    "\t",
    "[",
    "]",
    "{",
    "}",
    ",",
    "&a ",
    "*a",
    "!!binary ",
    "<<: ",
    "? ",
    "|",
    ">",
    "'",
    "\"",
    "#",
    "%",
    "---",
    "\\",
    "\0",
    "\u{feff}",
    "é",
    "```",
    "```understudy\n",
    "99999999999999999999",
    "~",
];

fn joined(pieces: &'static [&'static str], most: usize) -> impl Strategy<Value = String> {
    vec(select(pieces), 0..most).prop_map(|pieces| pieces.concat())
}

fn damaged_script() -> impl Strategy<Value = String> {
    (joined(STEPS, 6), vec((any::<prop::sample::Index>(), 0..4usize, joined(MARKS, 3)), 1..4)).prop_map(
        |(mut text, edits)| {
            for (at, length, marks) in edits {
                let start = text.floor_char_boundary(at.index(text.len() + 1));
                text.replace_range(start..text.floor_char_boundary(start + length), &marks);
            }
            text
        },
    )
}

fn any_text() -> impl Strategy<Value = String> {
    prop_oneof![vec(any::<char>(), 0..40).prop_map(String::from_iter), joined(MARKS, 30), damaged_script()]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_gives_steps_or_a_mistake_on_one_of_its_lines(text in any_text()) {
        let lines = text.split(['\n', '\r']).count();
        for mistake in [script::parse(&text).err(), Rules::parse(&text).err()].into_iter().flatten() {
            // What is missing at the end is reported on the line after the last.
            prop_assert!((1..=lines + 1).contains(&mistake.line), "{mistake}");
            prop_assert!(!mistake.message.is_empty());
        }
    }

    #[test]
    fn steps_that_parse_mean_the_same_once_written_as_json(text in damaged_script()) {
        if let Ok(steps) = script::parse(&text) {
            prop_assert_eq!(serde_json::from_str::<Vec<Step>>(&serde_json::to_string(&steps)?)?, steps);
        }
    }

    #[test]
    fn a_block_is_found_whole_after_any_closed_text(before in any_text(), body in joined(STEPS, 6)) {
        // The line of marks closes whatever block the text has left open.
        let closer = format!("{}\n{}", "`".repeat(200), "~".repeat(200));
        let prompt = format!("{before}\n{closer}\nUser: ```understudy\n{body}```\nThanks.");
        prop_assert_eq!(script::find(&prompt), Some(&*body));
        prop_assert!(script::parse(&body).is_ok());
    }
}
