//! What a person is told while a row is paused.

use std::sync::LazyLock;

use futures::{FutureExt, future::BoxFuture};
use harness::{run::Paused, stage::Entrance};
use tokio::{
    io::{AsyncBufReadExt, BufReader, Lines, Stdin},
    sync::Mutex,
};

use super::terminal::harmless;

/// One reader for all pauses, so that none swallows the line that was typed for the next.
static INPUT: LazyLock<Mutex<Lines<BufReader<Stdin>>>> =
    LazyLock::new(|| Mutex::new(BufReader::new(tokio::io::stdin()).lines()));

pub fn wait(Paused { row, line, failure, entrance, project }: Paused) -> BoxFuture<'static, ()> {
    let mut lines = vec![format!("\nPaused: {row}, after line {} ({})", line.number, line.summary())];
    let mut say = |name: &str, value: String| lines.push(format!("  {name:9}{value}"));
    failure.into_iter().for_each(|why| say("failed", why));
    match entrance {
        Ok(Entrance { address, link, pid, home }) => {
            say("server", format!("http://{address}"));
            say("sign in", link.unwrap_or_else(|why| format!("cannot: {why}")));
            pid.inspect(|pid| say("debug", format!("node inspect -p {pid}, or kill -USR1 {pid} for another debugger")));
            say("home", home.display().to_string());
        }
        Err(why) => say("server", why.to_string()),
    }
    say("project", project.display().to_string());
    anstream::eprintln!("{}\nEnter goes on, and Ctrl-C ends.", harmless(&lines.join("\n")));
    async {
        // With no input left, only a signal ends the pause.
        if let Ok(None) = INPUT.lock().await.next_line().await {
            std::future::pending().await
        }
    }
    .boxed()
}
