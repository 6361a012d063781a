//! What must hold of any row at rest. `check` has the function behind each.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

macro_rules! invariants {
    ($($variant:ident $name:literal $words:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
        #[schemars(inline)]
        pub enum Invariant {
            $(#[serde(rename = $name)] $variant,)*
        }

        impl Invariant {
            /// Where one step breaks several, the first is the likeliest to be the cause.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// What it says, for people.
            pub fn words(self) -> &'static str {
                match self { $(Self::$variant => $words,)* }
            }
        }
    };
}

invariants! {
    NoCrash "no-crash" "No command crashes the server",
    OneActiveRun "one-active-run" "A thread has at most one active run",
    EndedStaysEnded "ended-stays-ended" "A run that has ended stays ended",
    DeliveredOnce "delivered-once" "Every accepted message reaches a provider exactly once, or visibly ends",
    NoOpenRequest "no-open-request" "A run that has ended leaves no request open",
    NoRunningItem "no-running-item" "A run that has ended leaves no item running",
    QueueDrains "queue-drains" "A queue that nothing holds drains",
    ChildWakesParent "child-wakes-parent" "A finished child wakes its idle parent",
    NoStall "no-stall" "One thread never stalls another",
    TakesEffect "takes-effect" "What the server has accepted takes effect",
    StreamsAgree "streams-agree" "The streams agree with the database",
    NoOrphan "no-orphan" "No provider process outlives its owner",
}

impl Invariant {
    /// Whether T3 may take a while to meet it, after it has come to rest.
    pub fn needs_patience(self) -> bool {
        matches!(self, Self::StreamsAgree | Self::NoOrphan)
    }
}
