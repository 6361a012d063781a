//! How the binary is built.

fn main() {
    // The scenarios are embedded, so a change to one must rebuild it.
    println!("cargo::rerun-if-changed=fixtures/scenarios");
    // At a fixed address nothing is relocated, which would be a third of the page faults in a fake's start.
    if std::env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu")) {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
