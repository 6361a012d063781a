//! Whose message continues a thread's work clock? Add `.target("path/to/t3code")` to ask a real T3.

use understudy::{Builder, Clock, Delivery, Message, Mode, Result, Understudy};

/// In understudy's own workspace, Cargo has just built the binary. Elsewhere it is `UNDERSTUDY_BIN`, or on PATH.
fn understudy() -> Builder {
    let built = std::env::current_exe().unwrap().with_file_name("../understudy");
    if built.is_file() { Understudy::builder().binary(built) } else { Understudy::builder() }
}

#[tokio::test]
async fn a_message_queued_by_another_agent_continues_the_clock() -> Result<()> {
    let t3 = understudy().launch().await?;
    t3.start("worker").await?;
    t3.start("coordinator").await?;

    let sent = t3.send(Message::to("worker").from("coordinator").mode(Mode::Queue)).await?;
    assert_eq!(sent.delivery, Delivery::Queued);
    t3.finish("worker").await?;

    let second = &t3.observe("worker").await?.runs[1];
    assert_eq!(second.sender.as_deref(), Some("coordinator"));
    assert_eq!(second.clock, Some(Clock::Continued));
    Ok(())
}

#[tokio::test]
async fn a_message_queued_by_the_user_resets_it() -> Result<()> {
    let t3 = understudy().launch().await?;
    t3.start("worker").await?;

    t3.send(Message::to("worker").mode(Mode::Queue)).await?;
    t3.finish("worker").await?;

    assert_eq!(t3.observe("worker").await?.runs[1].clock, Some(Clock::Reset));
    Ok(())
}
