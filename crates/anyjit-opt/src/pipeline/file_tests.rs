//! Runs the file tests, which are under `filetests/` in a folder for each pass.
//!
//! A test is a module in text form. The pass that its folder names runs on it, and the result must verify, parse
//! back, and match the file's `filecheck` directives, such as `; check:`, `; nextln:` and `; not:`. The pass's
//! remarks and objections are matched as lines after the module. A comment `; then: tidy` runs one more pass,
//! `; device: no-float64` changes the device, `; host: avx512` the host, and `; budget: 0` the budget for inlining.
//! `; entry: fragment` makes the entry a fragment.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyjit_ir::{DeviceTraits, HostTraits, Module, verify};
use filecheck::{CheckerBuilder, NO_VARIABLES};

use super::{PIPELINE, Step};
use crate::context::Context;
use crate::passes::clean;

/// The passes that the pipeline runs only as parts of others.
const PARTS: &[(&str, Step)] =
    &[("if_convert", Step::Plain(clean::if_convert)), ("licm", Step::Plain(clean::licm))];

/// The sites that a pass makes are numbered from here.
const SITE_COUNT: usize = 100;

fn entries(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten();
    entries.map(|entry| entry.unwrap().path()).collect()
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("filetests")
}

fn settings<'t>(text: &'t str, name: &'t str) -> impl Iterator<Item = &'t str> {
    text.lines().filter_map(move |line| line.strip_prefix("; ")?.strip_prefix(name)?.strip_prefix(": "))
}

fn device_of(text: &str) -> DeviceTraits {
    let mut device = DeviceTraits {
        float64: true,
        rounds_float32: true,
        subnormals32: true,
        atomics64: true,
        large_groups: true,
        libm: true,
        ..DeviceTraits::default()
    };
    for change in settings(text, "device") {
        match change {
            "host" => device.is_host = true,
            "gpu" => device.is_gpu = true,
            "subgroups" => device.subgroups = true,
            "shuffles" => device.shuffles = true,
            "vector-accesses" => device.vector_accesses = true,
            "narrows-floats" => device.narrows_floats = true,
            "no-float64" => device.float64 = false,
            "inexact-float32" => device.rounds_float32 = false,
            "no-subnormals32" => device.subnormals32 = false,
            "intel-cpu" => device.may_be_intel_cpu = true,
            "float-atomics" => device.float_atomics = true,
            other => panic!("no device is `{other}`"),
        }
    }
    device
}

fn output_of(first_pass: &str, text: &str) -> Result<String, String> {
    let mut module: Module = text.parse().map_err(|error| format!("{error}"))?;
    verify(&module).map_err(|error| format!("the input is invalid {error}"))?;
    let budget = settings(text, "budget").next().map_or(1000, |budget| budget.parse().unwrap());
    let host = match settings(text, "host").next() {
        None => HostTraits::AVX2,
        Some("avx512") => HostTraits::AVX512,
        Some("neon") => HostTraits::NEON,
        Some(other) => panic!("no host is `{other}`"),
    };
    let mut context = Context::new(host, device_of(text), budget, SITE_COUNT);
    context.is_fragment = settings(text, "entry").any(|kind| kind == "fragment");
    context.resumes_on_device = context.is_fragment;
    for name in [first_pass].into_iter().chain(settings(text, "then")) {
        let (_, step) = PIPELINE
            .iter()
            .chain(PARTS)
            .find(|(own, _)| *own == name)
            .ok_or(format!("no pass is `{name}`"))?;
        step.run(&mut module, &mut context);
        verify(&module).map_err(|error| format!("after `{name}`, {error}\n{module}"))?;
    }
    let mut output = module.to_string();
    if output.parse::<Module>().map(|parsed| parsed.to_string()).ok().as_ref() != Some(&output) {
        return Err(format!("this does not parse back:\n{output}"));
    }
    for remark in context.remarks {
        writeln!(output, "remark: {}", remark.text).unwrap();
    }
    if context.is_fragment {
        let count = context.unreduced_results.len();
        writeln!(output, "repeatable: {}, unreduced: {count}", context.is_repeatable).unwrap();
    }
    for objection in context.objections {
        writeln!(output, "objection: {:?}: {}", objection.remedy, objection.reason).unwrap();
    }
    Ok(output)
}

fn run(pass: &str, file: &Path) -> Result<(), String> {
    let text = std::fs::read_to_string(file).unwrap();
    let output = output_of(pass, &text)?;
    let checker = CheckerBuilder::new().text(&text).map_err(|error| error.to_string())?.finish();
    if checker.is_empty() {
        return Err(format!("it checks nothing in:\n{output}"));
    }
    let (matches, explanation) = checker.explain(&output, NO_VARIABLES).map_err(|error| error.to_string())?;
    if matches { Ok(()) } else { Err(explanation) }
}

#[test]
fn every_pass_has_a_file_test() {
    let untested: Vec<&str> = PIPELINE
        .iter()
        .chain(PARTS)
        .map(|(name, _)| *name)
        .filter(|name| entries(&root().join(name)).is_empty())
        .collect();
    assert!(untested.is_empty(), "{untested:?}");
}

#[test]
fn each_file_gives_the_lines_that_it_expects() {
    let mut failures = String::new();
    for folder in entries(&root()) {
        let pass = folder.file_name().unwrap().to_str().unwrap();
        for file in entries(&folder) {
            if let Err(why) = run(pass, &file) {
                writeln!(failures, "--- {}: {why}", file.display()).unwrap();
            }
        }
    }
    assert!(failures.is_empty(), "\n{failures}");
}
