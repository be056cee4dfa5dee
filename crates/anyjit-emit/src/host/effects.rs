//! The statements that can fail, or that ask something of the runtime.

use anyjit_ir::{Access, DType, FunctionId, PointerType, Service, Site, Stmt, Type, Value};

use super::{BriefFailure, Host, LIKELY};
use crate::is_kernel;
use crate::layout::HEADER_BYTES;
use crate::llvm::{Writer, compute, line};

impl Writer<'_, Host<'_>> {
    pub(super) fn check(&mut self, holds: &str, site: Site, payload: &[Value]) {
        if payload.len() <= 2 && payload.iter().all(|&value| self.ty(value) == "i64") {
            let word = |at: usize| payload.get(at).map_or("0".into(), |&value| self.name(value));
            let failure =
                BriefFailure { from: self.here.clone(), operands: [site.0.to_string(), word(0), word(1)] };
            self.target.failures.push(failure);
            return self.go_on_if(holds, "fail");
        }
        let [next, fail] = ["ok", "fail"].map(|prefix| self.fresh(prefix));
        line!(self, "br i1 {holds}, label %{next}, label %{fail}, {LIKELY}");
        self.begin(&fail);
        let words = self.pass_words(payload);
        let call =
            self.call_runtime("void", "anyjit_fail", &[&[format!("i32 {}", site.0)], &words[..]].concat());
        line!(self, "{call} cold\n  br label %failed");
        self.begin(&next);
    }

    pub(super) fn checked_index(&mut self, stmt: &Stmt, site: Site) {
        let (index, extent) = (self.name(stmt.index()), self.name(stmt.extent()));
        if !self.target.has_few_indices {
            let wrapped = self.wrap(stmt.index(), stmt.extent());
            self.define(stmt, &wrapped);
            let is_inside = compute!(self, "icmp ult {}, {extent}", self.typed(stmt.results[0]));
            return self.check(&is_inside, site, &stmt.args);
        }
        let before = self.here.clone();
        let [wraps, next] = ["wraps", "indexed"].map(|prefix| self.fresh(prefix));
        // One comparison passes the usual index, and no arithmetic stands between it and its address.
        let is_plain = compute!(self, "icmp ult i64 {index}, {extent}");
        line!(self, "br i1 {is_plain}, label %{next}, label %{wraps}, {LIKELY}");
        self.begin(&wraps);
        let from_end = compute!(self, "add i64 {index}, {extent}");
        let is_inside = compute!(self, "icmp ult i64 {from_end}, {extent}");
        self.check(&is_inside, site, &stmt.args);
        let checked = self.here.clone();
        line!(self, "br label %{next}");
        self.begin(&next);
        self.define(stmt, &format!("phi i64 [{index}, %{before}], [{from_end}, %{checked}]"));
    }

    pub(super) fn print(&mut self, site: Site, payload: &[Value]) {
        let [words, count] = self.pass_words(payload);
        self.call_or_fail("anyjit_print", &[format!("i32 {}", site.0), words, count]);
    }

    pub(super) fn poll(&mut self) {
        let attention = self.temporary("load volatile i32, ptr %attention");
        let is_quiet = compute!(self, "icmp eq i32 {attention}, 0");
        let [poll, next] = ["poll", "polled"].map(|prefix| self.fresh(prefix));
        line!(self, "br i1 {is_quiet}, label %{next}, label %{poll}, {LIKELY}");
        self.begin(&poll);
        self.call_or_fail("anyjit_poll", &[]);
        line!(self, "br label %{next}");
        self.begin(&next);
    }

    /// Every service takes two words, and one that is not given is 0.
    pub(super) fn service(&mut self, stmt: &Stmt, service: Service) {
        // The runtime's functions take at least two.
        let operand = |at| stmt.args.get(at).map_or("i64 0".into(), |&arg| self.typed(arg));
        let operands: Vec<String> = (0..stmt.args.len().max(2)).map(operand).collect();
        let call = self.call_runtime("i64", symbol_of(service), &operands);
        self.define(stmt, &call);
    }

    pub(super) fn allocate(&mut self, stmt: &Stmt, dtype: DType) {
        let [shape, rank] = self.pass_words(&stmt.args);
        let symbol =
            if self.goes_to_device(stmt.results[1]) { "anyjit_allocate_shadow" } else { "anyjit_allocate" };
        let call = self.call_runtime(
            "noalias align 64 ptr",
            symbol,
            &[shape, rank, format!("i64 {}", dtype.bytes())],
        );
        self.define(stmt, &call);
        let buffer = self.typed(stmt.results[0]);
        let is_made = compute!(self, "icmp ne {buffer}, null");
        self.go_on_if(&is_made, "failed");
        line!(
            self,
            "{} = getelementptr inbounds i8, {buffer}, i64 {HEADER_BYTES}",
            self.name(stmt.results[1])
        );
    }

    pub(super) fn size_if_fits(&mut self, stmt: &Stmt, dtype: DType) {
        let [shape, rank] = self.pass_words(&stmt.args);
        let call =
            self.call_runtime("i64", "anyjit_size_if_fits", &[shape, rank, format!("i64 {}", dtype.bytes())]);
        self.define(stmt, &call);
    }

    pub(super) fn check_fit(&mut self, fits: Value, size: Value) {
        let [next, fail] = ["ok", "fail"].map(|prefix| self.fresh(prefix));
        line!(self, "br {}, label %{next}, label %{fail}, {LIKELY}", self.typed(fits));
        self.begin(&fail);
        let call = self.call_runtime("void", "anyjit_fail_to_fit", &[self.typed(size)]);
        line!(self, "{call} cold\n  br label %failed");
        self.begin(&next);
    }

    /// Whether a launch takes a pointer of this one's alias class. The host then fetches all that it touches.
    fn goes_to_device(&self, pointer: Value) -> bool {
        let Type::Pointer(PointerType { class: class @ 1.., .. }) = self.function.ty(pointer) else {
            return false;
        };
        self.target.launched_classes.contains(&class)
    }

    /// Adds or drops a reference.
    pub(super) fn count(&mut self, name: &str, buffer: Value) {
        let call = self.call_runtime("void", name, &[self.typed(buffer)]);
        self.push(&call);
    }

    pub(super) fn fetch(&mut self, access: Access, args: &[Value]) {
        let mut operands: Vec<String> = args.iter().map(|&arg| self.typed(arg)).collect();
        operands.extend([access.writes, access.replaces].map(|flag| format!("i32 {}", u8::from(flag))));
        self.call_or_fail("anyjit_fetch", &operands);
    }

    pub(super) fn spawn(&mut self, task: FunctionId, args: &[Value]) {
        let (sizes, captured) = args.split_at(4);
        let [words, _] = self.pass_words(captured);
        let mut operands = vec![format!("ptr @f{}", task.0), words];
        operands.extend(sizes[..3].iter().map(|&size| self.typed(size)));
        let is_ordered = self.function.int(sizes[3]) == Some(1);
        self.call_or_fail(if is_ordered { "anyjit_spawn_ordered" } else { "anyjit_spawn" }, &operands);
    }

    pub(super) fn launch(&mut self, kernel: FunctionId, args: &[Value]) {
        let earlier = &self.target.module.functions[..kernel.index()];
        let number = earlier.iter().filter(|function| is_kernel(function)).count();
        let [words, count] = self.pass_words(args);
        self.call_or_fail("anyjit_launch", &[format!("i64 {number}"), words, count]);
    }

    pub(super) fn routine(&mut self, name: &str, args: &[Value]) {
        let words = self.pass_words(args);
        self.call_or_fail(&format!("anyjit_{name}"), &words);
    }
}

fn symbol_of(service: Service) -> &'static str {
    match service {
        Service::RandomBits => "anyjit_random_bits",
        Service::RandomSeed => "anyjit_random_seed",
        Service::RandomSpare => "anyjit_random_spare",
        Service::RandomRegion => "anyjit_random_region",
        Service::RandomReturn => "anyjit_random_return",
        Service::ThreadCount => "anyjit_thread_count",
        Service::ThreadId => "anyjit_thread_id",
        Service::DeviceWorkers => "anyjit_device_workers",
        Service::DeviceLanes => "anyjit_device_lanes",
        Service::DeviceGroupLimit => "anyjit_device_group_limit",
        Service::DeviceLeastWork => "anyjit_device_least_work",
        Service::DeviceLocalBytes => "anyjit_device_local_bytes",
        Service::HoldSignals => "anyjit_hold_signals",
        Service::DeferSignals => "anyjit_defer_signals",
        Service::TakeInterruption => "anyjit_take_interruption",
        Service::InterruptionIs => "anyjit_interruption_is",
        Service::NewObjectId => "anyjit_new_object_id",
    }
}
