//! Tests of the real binary, one module for each feature. They are one executable, so that they link once.

mod api;
mod bad_input;
mod broken_rules;
mod cases;
mod checks;
mod claims;
mod cleanup;
mod doors;
mod examples;
mod export;
mod hub;
mod incomplete;
mod layers;
mod manual;
mod matrix;
mod mcp;
mod operations;
mod orders;
mod register;
mod released;
mod reports;
mod robustness;
mod stored_formats;
mod support;
mod verdicts;
