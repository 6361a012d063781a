//! Takes one scenario's steps, and gives the row its verdict.

use std::time::Instant;

use contracts::{Provider, time};
use serde_json::{Map, Value, json};

use crate::{
    Error, Result,
    director::Director,
    results::{Check, Evidence, Moment, Row, Verdict},
    scenario::{Line, Scenario, Step},
};

/// The row so far.
#[derive(Default)]
struct Sheet {
    observed: Map<String, Value>,
    checks: Vec<Check>,
    moments: Vec<Moment>,
    /// What the current step has seen.
    values: Map<String, Value>,
}

/// A row with nothing in it yet.
pub fn blank(scenario: &Scenario, provider: Provider) -> Row {
    Row {
        id: scenario.id.clone(),
        title: scenario.title.clone(),
        provider,
        verdict: Verdict::Pass,
        reason: None,
        seconds: 0.0,
        observed: Map::new(),
        checks: Vec::new(),
        rerun: String::new(),
        orders: None,
        repeats: None,
        evidence: Evidence::default(),
    }
}

/// Fills in `row` by taking `lines`. It calls `on_step` before each.
pub async fn drive(director: &Director, row: Row, lines: &[&Line], on_step: impl Fn(&Line)) -> Result<Row> {
    let started = Instant::now();
    let mut sheet = Sheet::default();
    let mut stop = director.stage().model(row.provider).await.err().map(|error| (String::new(), error));
    for line in lines.iter().take_while(|_| stop.is_none()).collect::<Vec<_>>() {
        on_step(line);
        let earlier_checks = sheet.checks.len();
        let taken = sheet.take(director, &line.step).await;
        let step = line.step.summary();
        sheet.moments.push(Moment {
            at: time::now_ms(),
            step: step.clone(),
            values: std::mem::take(&mut sheet.values),
            run: if let Step::Expect(expect) = &line.step { expect.run.clone() } else { None },
            checks: sheet.checks[earlier_checks..].iter().map(|check| check.name.clone()).collect(),
        });
        if let Err(error) = taken {
            if !matches!(error, Error::Unsupported(_)) && !matches!(line.step, Step::Wake(_)) {
                // So that `compare` shows a row that got further on one side as changed.
                sheet.observed.insert("stopped_at".into(), step.clone().into());
            }
            stop = Some((format!("line {}, {step}: ", line.number), error));
            break;
        }
    }

    let mismatches = sheet.checks.iter().filter(|check| check.verdict == Verdict::Fail);
    let mut reasons: Vec<_> =
        mismatches.map(|check| format!("{}: expected {}, saw {}", check.name, check.expected, check.saw)).collect();
    let mut verdict = if reasons.is_empty() { Verdict::Pass } else { Verdict::Fail };
    if let Some((place, error)) = stop {
        let (stopped, place) = match error {
            Error::Unsupported(_) => (Verdict::Unsupported, ""),
            Error::Refused { .. } | Error::Expired { .. } | Error::Invalid(_) => (Verdict::Fail, &*place),
            Error::Target(_) | Error::Harness(_) => (Verdict::Error, &*place),
        };
        verdict = verdict.max(stopped);
        reasons.push(format!("{place}{error}"));
    }
    director.stage().redactor().apply(&Row {
        verdict,
        reason: (!reasons.is_empty()).then(|| reasons.join("; ")),
        seconds: started.elapsed().as_secs_f64(),
        observed: sheet.observed,
        checks: sheet.checks,
        evidence: Evidence { moments: sheet.moments, ..director.evidence() },
        ..row
    })
}

impl Sheet {
    async fn take(&mut self, director: &Director, step: &Step) -> Result<()> {
        match step.clone() {
            Step::Start(start) => director.start(start.0).await.map(drop),
            Step::Send(send) => match director.send(send.clone()).await {
                Err(Error::Refused { .. }) if director.lacks_steering(&send.to, send.mode).await? => {
                    Err(Error::Unsupported(format!(
                        "the target says that the provider of {} cannot take this mode",
                        send.to
                    )))
                }
                sent => sent.map(drop),
            },
            Step::Delegate(delegate) => director.delegate(delegate).await.map(drop),
            Step::Play(play) => director.play(play).await.map(drop),
            Step::Finish(on) => director.finish(on.0).await.map(drop),
            Step::Drain(on) => director.drain(on.0).await.map(drop),
            Step::Stop(on) => director.stop(on.0).await.map(drop),
            Step::Interrupt(on) => director.interrupt(on.0).await.map(drop),
            Step::Resume(on) => director.resume(on.0).await.map(drop),
            Step::StartQueued(on) => director.start_queued(on.0).await.map(drop),
            Step::Release(gate) => director.release(gate.0).await,
            Step::Answer(answer) => director.answer(answer).await.map(drop),
            Step::EndShell(on) => director.end_shell(on.0).await,
            Step::Idle(on) => director.idle(on.0).await.map(drop),
            Step::Wake(wake) => {
                let name = wake.name.clone().unwrap_or_else(|| "wake".into());
                let woken = director.wake(wake.0).await;
                if let Ok(_) | Err(Error::Expired { .. }) = woken {
                    let saw = if woken.is_ok() { "arrived" } else { "never" };
                    self.add(None, Check::new(&name, woken.is_ok(), json!("arrived"), json!(saw)), true);
                }
                woken.map(drop)
            }
            Step::Restart(restart) => {
                self.values.insert("escalated".into(), director.restart(restart).await?.escalated.into());
                Ok(())
            }
            Step::Expect(expect) => {
                let judgement = expect.judge(director).await?;
                judgement.facts.into_iter().for_each(|check| self.add(expect.at.as_deref(), check, true));
                judgement.agreements.into_iter().for_each(|check| self.add(expect.at.as_deref(), check, false));
                self.values.extend(judgement.recorded);
                Ok(())
            }
            Step::AnyOrder(_) | Step::InOrder(_) => {
                Err(Error::Harness("a group was not put in order before it ran".into()))
            }
        }
    }

    /// Adds a check under a name that no other has.
    fn add(&mut self, at: Option<&str>, check: Check, is_observation: bool) {
        let base = at.map_or_else(|| check.name.clone(), |at| format!("{at}.{}", check.name));
        let mut names = std::iter::once(base.clone()).chain((2..).map(|number| format!("{base}#{number}")));
        let name = names.find(|name| self.checks.iter().all(|other| other.name != *name)).unwrap_or_default();
        if is_observation {
            self.observed.insert(name.clone(), check.saw.clone());
            self.values.insert(check.name.clone(), check.saw.clone());
        }
        self.checks.push(Check { name, ..check });
    }
}
