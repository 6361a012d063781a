//! Tests of the real binary, one module for each feature. They are one executable, so that they link once.

mod api;
mod broken_rules;
mod examples;
mod hub;
mod register;
mod reports;
mod robustness;
mod support;
