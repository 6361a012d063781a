use super::{
    node::Reader,
    recording::{Recording, View},
    *,
};

/// One thread after each of its steps, which are ten seconds apart. `#1` stands for an id, and `@12.5` for a time in
/// seconds after the first step began. Each side has its own.
fn recording(side: u64, steps: &[&str]) -> Recording {
    let (origin, mut reader) = (1_800_000_000_007 + side * 3_600_000, Reader::default());
    let stand_in = regex::Regex::new(r"#(\d)|@(-?[\d.]+)").unwrap();
    let view = |(step, text): (&&str, u64)| {
        let step = step.replace('\'', "\"");
        let json = stand_in.replace_all(&step, |found: &regex::Captures| match found.get(1) {
            Some(id) => format!("run:{}", format!("{}{side}", id.as_str()).repeat(10)),
            None => contracts::time::iso(origin.saturating_add_signed((found[2].parse::<f64>().unwrap() * 1e3) as i64)),
        });
        let (began, node) = (origin + text * 10_000, reader.read(&serde_json::from_str(&json).unwrap(), None));
        View {
            step: String::new(),
            began,
            looked: Some(began + 9000),
            changes: vec![(Subject::Thread("T".into()), node)],
            costs: Vec::new(),
            sights: Vec::new(),
        }
    };
    Recording { views: steps.iter().zip(0..).map(view).collect() }
}

fn differences(before: &[&str], after: &[&str]) -> Vec<Difference> {
    between([&recording(1, before), &recording(2, after)])
}

fn keys(before: &[&str], after: &[&str]) -> Vec<String> {
    differences(before, after).iter().map(Difference::key).collect()
}

fn grouped(before: &[&str], after: &[&str]) -> Vec<Vec<String>> {
    groups(differences(before, after)).iter().map(|group| group.all().map(Difference::key).collect()).collect()
}

#[test]
fn other_ids_and_times_that_mean_the_same_are_no_difference() {
    let before = "{'at': '@2', 'runs': [{'id': '#1', 'n': 1}, {'id': '#2', 'n': 2}], 'last': '#2', 'text': 'see #1'}";
    let after = "{'at': '@3', 'runs': [{'id': '#1', 'n': 2}, {'id': '#3', 'n': 1}], 'last': '#1', 'text': 'see #3'}";
    assert_eq!(keys(&[before], &[after]), [""; 0]);
}

#[test]
fn an_order_counts_unless_ids_or_times_gave_it() {
    assert_eq!(keys(&["{'args': ['-a', '-b']}"], &["{'args': ['-b', '-a']}"]), ["args reordered"]);
    let list = |items: [(u8, u8); 2]| {
        let [one, two] = items.map(|(n, at)| format!("{{'n': {n}, 'thread': '#1', 'at': '@{at}'}}"));
        format!("{{'items': [{one}, {two}]}}")
    };
    assert_eq!(keys(&[&list([(1, 1), (2, 2)])], &[&list([(2, 1), (1, 2)])]), [""; 0]);
    assert_eq!(keys(&[&list([(1, 1), (2, 2)])], &[&list([(2, 2), (1, 1)])]), ["items reordered"]);
}

#[test]
fn items_that_look_alike_are_told_apart_by_what_links_to_them() {
    let with = |order: &str, first: &str| {
        format!("{{'threads': [{order}], 'runs': [{{'n': 1, 'on': '{first}'}}, {{'n': 2, 'on': '#2'}}]}}")
    };
    let (sorted, turned) = ("{'id': '#1'}, {'id': '#2'}", "{'id': '#2'}, {'id': '#1'}");
    assert_eq!(keys(&[&with(sorted, "#1")], &[&with(turned, "#1")]), [""; 0]);
    assert_eq!(keys(&[&with(sorted, "#1")], &[&with(turned, "#3")]), ["threads[].id linked otherwise"]);
}

#[test]
fn a_wrong_link_shows_either_way_and_inside_a_text() {
    let (same, apart) = ("{'a': '#1', 'b': '#2', 'c': '#1'}", "{'a': '#1', 'b': '#2', 'c': '#3'}");
    assert_eq!(keys(&[same], &[apart]), ["c linked otherwise"]);
    assert_eq!(keys(&[apart], &[same]), ["c linked otherwise"]);
    let told = |id: &str| format!("{{'a': '#1', 'b': '#2', 'text': 'Task {id} has ended.'}}");
    assert_eq!(keys(&[&told("#1")], &[&told("#2")]), ["text linked otherwise"]);
}

#[test]
fn a_time_is_compared_by_its_step_in_lists_and_texts_too() {
    let at = |time: &str| format!("{{'runs': [{{'at': '@{time}'}}]}}");
    assert_eq!(keys(&[&at("1")], &[&at("-99999")]), ["runs[].at now before the start"]);
    assert_eq!(keys(&[&at("1")], &[&at("99999")]), ["runs[].at now in the future"]);
    assert_eq!(keys(&[&at("1"), &at("11")], &[&at("1"), &at("1")]), ["runs[].at earlier"]);
    assert_eq!(keys(&["{'at': '@1'}"; 2], &["{'at': '@1'}", "{'at': '@11'}"]), ["at now moves"]);
    assert_eq!(keys(&["{'text': 'since @1'}"], &["{'text': 'since @-5'}"]), ["text now before the start"]);
}

#[test]
fn a_time_that_is_copied_from_the_wrong_field_shows_and_a_chance_equality_does_not() {
    let first = "{'one': {'asked': '@1', 'started': '@1.002'}}";
    let then =
        |clock: &str| format!("{{'one': {{'asked': '@1', 'started': '@1.002'}}, 'two': {{'clock': '@{clock}'}}}}");
    let found = differences(&[first, &then("1.002")], &[first, &then("1")]);
    assert_eq!(Vec::from_iter(found.iter().map(Difference::words)), ["in T, two.clock equals one.asked only after"]);

    let at_once = ["{'one': {'asked': '@1', 'started': '@1'}}", &then("1").replace("1.002", "1")];
    assert_eq!(keys(&[first, &then("1.002")], &at_once), [""; 0]);
}

#[test]
fn the_times_of_a_record_keep_their_order() {
    let run = |started: &str, ended: &str| format!("{{'started': '@{started}', 'ended': '@{ended}'}}");
    assert_eq!(keys(&[&run("1", "2")], &[&run("2", "1")]), ["ended now earlier than started"]);
    assert_eq!(keys(&[&run("1", "2")], &[&run("1", "1")]), ["ended now equal to started"]);
}

#[test]
fn a_new_field_or_item_hides_nothing_else() {
    let before = "{'runs': [{'id': '#1', 'n': 1, 'status': 'queued'}]}";
    let after =
        "{'new': '#3', 'runs': [{'id': '#2', 'n': 0, 'status': 'x'}, {'id': '#1', 'n': 1, 'status': 'failed'}]}";
    assert_eq!(keys(&[before], &[after]), ["new added", "runs longer", "runs[].status from queued to failed"]);
}

#[test]
fn an_item_of_a_new_kind_is_not_taken_for_one_that_has_moved_up() {
    let before = "{'items': [{'type': 'tool', 'name': 'a', 'place': 1, 'node': 1}]}";
    let after =
        "{'items': [{'type': 'thought', 'place': 1, 'node': 1}, {'type': 'tool', 'name': 'a', 'place': 2, 'node': 2}]}";
    assert_eq!(keys(&[before], &[after]), ["items longer", "items[].place changed", "items[].node changed"]);
}

#[test]
fn a_request_is_named_by_its_method_and_an_item_more_is_shown() {
    let spawn = |args: &str| format!("{{'requests': [{{'method': 'spawn', 'args': [{args}]}}]}}");
    let [found] = &differences(&[&spawn("'-a', '-z'")], &[&spawn("'-a', '-m', '-z'")])[..] else { panic!() };
    assert_eq!(found.key(), "requests[spawn].args longer");
    assert!(found.words().ends_with(r#"Only after: ["-m"]"#), "{}", found.words());
}

#[test]
fn one_change_in_several_places_is_one_group_and_two_changes_at_one_step_are_two() {
    let with = |title: &str, at: &str| {
        format!(
            "{{'title': '{title}', 'runs': [{{'at': '@{at}'}}], 'shell': {{'name': '{title}', 'latest': '@{at}'}}}}"
        )
    };
    assert_eq!(
        grouped(&[&with("T", "1")], &[&with("T (wrong)", "-9")]),
        [
            ["title changed", "shell.name changed"],
            ["runs[].at now before the start", "shell.latest now before the start"]
        ]
    );
}

#[test]
fn what_differs_once_the_sides_have_parted_goes_with_that_unless_the_first_step_parted_them() {
    let state = |status: &str, n: u8| format!("{{'status': '{status}', 'n': {n}}}");
    let before = [state("running", 1), state("running", 1), state("running", 1)];
    let [before, late, early] = [
        before,
        [state("running", 1), state("failed", 1), state("failed", 2)],
        [state("failed", 1), state("failed", 1), state("failed", 2)],
    ];
    let of =
        |after: &[String; 3]| grouped(&before.each_ref().map(String::as_str), &after.each_ref().map(String::as_str));
    assert_eq!(of(&late), [["status from running to failed", "n changed"]]);
    assert_eq!(of(&early), [["status from running to failed"], ["n changed"]]);
}

#[test]
fn a_value_that_is_new_in_each_run_does_not_repeat() {
    let run =
        |before: u8, after: u8| differences(&[&format!("{{'pid': {before}}}")], &[&format!("{{'pid': {after}}}")]);
    assert!(run(1, 2)[0].is_repeated_by(&run(1, 2)[0]));
    assert!(!run(1, 2)[0].is_repeated_by(&run(3, 4)[0]));
}

#[test]
fn a_whole_second_stands_for_any_time_within_it() {
    let ending = |at: &str| format!("{{'began': '@10.1', 'ended': '@{at}'}}");
    let [cut, later, early] = ["9.993", "10.993", "8.993"].map(ending);
    assert_eq!(keys(&["{}", &cut], &["{}", &later]), [""; 0]);
    assert_eq!(keys(&["{}", &early], &["{}", &later]), ["ended now moves"]);
}
