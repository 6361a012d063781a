//! Tests of the real binary, one module for each feature. They are one executable, so that they link once.

mod api;
mod bad_input;
mod broken_rules;
mod cleanup;
mod examples;
mod hub;
mod manual;
mod matrix;
mod orders;
mod register;
mod reports;
mod robustness;
mod stored_formats;
mod support;
mod verbs;
