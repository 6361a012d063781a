//! Tests of the real binary, one module for each feature. They are one executable, so that they link once.

mod broken_rules;
mod support;
