use serde_json::{Value, json};

use super::*;

fn evaluate(source: &str) -> Evaluated {
    let variables = json!({
        "runs": [{"ordinal": 1, "status": "completed"}, {"ordinal": 2, "status": "queued", "queuePosition": 1}],
        "plans": [], "thread": {"title": "T", "archivedAt": null}, "$T": "thread-1",
    });
    Expression::try_from(source.to_owned()).unwrap().evaluate(variables.as_object().unwrap(), |_| "masked".into())
}

fn refusal(source: &str) -> String {
    Expression::try_from(source.to_owned()).unwrap_err()
}

#[test]
fn it_reads_json_as_cel_does() {
    for (source, value) in [
        ("runs.map(r, r.status)", json!(["completed", "queued"])),
        ("runs[1].ordinal + 1", json!(3)),
        ("runs.exists(r, r.queuePosition == 1)", json!(true)),
        ("runs.filter(r, has(r.queuePosition)).size()", json!(1)),
        ("thread['title'].lowerAscii()", json!("t")),
        ("thread.archivedAt", Value::Null),
        ("['$T', '$$T', '$5 each', masked(thread.title)]", json!(["thread-1", "$T", "$5 each", "masked"])),
        ("type(thread.title) == string", json!(true)),
    ] {
        assert_eq!(evaluate(source).value, Ok(value), "{source}");
    }
}

#[test]
fn a_misspelt_field_fails_even_where_cel_would_forget_it() {
    for source in [
        "runs[0].statsu",
        "runs[0]['statsu']",
        "runs[0].statsu == 'x' || true",
        "runs[0].statsu == 'x' && false",
        "runs.exists(r, r.statsu == 'x' || r.ordinal == 2)",
        "runs.all(r, r.statsu == 'x' && r.ordinal == 2)",
        "runs.filter(r, r.statsu == 'x' && false)",
    ] {
        let failure = evaluate(source).value.unwrap_err();
        assert!(failure.message.starts_with("there is no field `statsu`; there are: ordinal, "), "{source}");
    }
    assert_eq!(evaluate("runs.map(r, r.queuePosition)").value.unwrap_err().key.unwrap(), "queuePosition");
    assert!(evaluate("has(thread.archivedAt.time)").value.is_err());
}

#[test]
fn a_field_that_was_never_come_upon_is_told() {
    for source in ["plans.all(p, p.statsu == 'x')", "!has(thread.statsu)", "true || thread.statsu"] {
        assert_eq!(evaluate(source).unseen, ["statsu"], "{source}");
    }
    assert!(evaluate("runs.all(r, r.ordinal > 0)").unseen.is_empty());
}

#[test]
fn its_variables_are_those_that_no_macro_binds() {
    let expression = Expression::try_from("runs.map(r, r.id == '$T' && type(r) == map && s)".to_owned()).unwrap();
    assert_eq!(expression.variables().collect::<Vec<_>>(), ["runs", "$T", "s"]);
}

#[test]
fn what_cannot_be_evaluated_is_refused_with_its_cause() {
    assert!(refusal("runs.map(r => r.status)").contains("CEL writes"));
    assert!(refusal("").contains("does not parse"));
    assert!(refusal("thread.?title").contains("does not parse"));
    assert!(refusal("plans.all(p, p.text.includes('a'))").contains("`includes`"));
    assert!(refusal("lenght(runs)").contains("`lenght`"));
    assert!(refusal("Run{id: 1}").contains("protocol buffer"));
    assert!(refusal(&"1".repeat(2001)).contains("2,000"));
    assert!(refusal(&format!("{}1{}", "(".repeat(17), ")".repeat(17))).contains("16"));
    for long in ["1+".repeat(999), "a?b:".repeat(499), "a.".repeat(999), "(')'+".repeat(399), "!-".repeat(999)] {
        assert!(refusal(&(long + "a")).starts_with("the expression "));
    }
}

#[test]
fn comparing_types_that_can_never_be_equal_fails_even_where_cel_would_forget_it() {
    for source in [
        "runs.size() != '1'",
        "!(runs.size() == '2')",
        "runs.size() == '2' || true",
        "!(runs[0].ordinal in ['1', '2'])",
        "!(1 in thread)",
        "runs.all(r, r.ordinal != '3')",
        "runs.filter(r, r.status == 0).size() == 0",
        "[null, 1].all(x, x != '1')",
        "runs.map(r, r.ordinal) != ['1', '2']",
        "runs[0] != {'ordinal': '1'}",
        "runs[0].status != ['queued']",
        "has(thread.title) != 'true'",
        "type(thread.title) != 'int'",
    ] {
        assert!(evaluate(source).value.unwrap_err().message.contains("can never be equal"), "{source}");
    }
}

#[test]
fn null_any_two_numbers_and_a_value_whose_type_varies_can_be_compared() {
    for source in [
        "thread.archivedAt != 'x' && thread.title != null && runs != null",
        "runs.size() == 2.0 && 2u in [1, 2] && 1 != 2",
        "[[1], 'a'].exists(x, x == 'a') && 'a' in [1, 'a']",
        "!('a' in plans) && runs != [] && 'title' in thread && !('titel' in thread)",
        "[1, 'a', null] != [1, 'b', 2] && runs.exists_one(r, r.ordinal == 1)",
    ] {
        assert_eq!(evaluate(source).value, Ok(true.into()), "{source}");
    }
}

#[test]
fn an_expression_that_would_take_too_much_memory_is_stopped_however_it_grows() {
    // `s` is a text of 100,000 characters.
    let with_text = |body: &str| format!("['aaaaaaaaaa']{}.map(s, {body})", ".map(s, s+s+s+s+s+s+s+s+s+s)".repeat(4));
    let eightfold = |step: &str| with_text("s") + &format!(".map(s, {step})").repeat(11);
    for source in [
        eightfold("s+s+s+s+s+s+s+s"),
        eightfold("[s,s,s,s,s,s,s,s]"),
        eightfold("{1:s,2:s,3:s,4:s,5:s,6:s,7:s,8:s}"),
        with_text("s.replace('a', s)"),
        with_text("s.split('').join(s)"),
        with_text("s.split('').map(c, s)"),
        with_text("s.replace('a', 'aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa').split('')"),
    ] {
        let failure = evaluate(&format!("{source}.size() == 1 || true")).value.unwrap_err();
        assert!(failure.message.contains("128 MiB"), "{source}: {failure:?}");
    }
    let sound = "['b', 'a-c'].sortBy(x, x).join('-').replace('-', '+', 1).split('-')";
    assert_eq!(evaluate(sound).value, Ok(json!(["a+c", "b"])));
}

#[test]
fn the_deepest_expression_that_is_allowed_can_be_evaluated() {
    assert_eq!(evaluate(&format!("'a'{}", ".replace('a', 'a')".repeat(48))).value, Ok("a".into()));
}

#[test]
fn nested_macros_end() {
    let hundred = format!("{:?}", [0; 100]);
    let source = format!("{hundred}.all(a, {hundred}.all(b, {hundred}.all(c, {hundred}.all(d, true))))");
    assert!(evaluate(&source).value.unwrap_err().message.contains("1,000,000"));
}
