//! Small kernels in PTX that no emitter wrote, with the results that the ISA's description gives.

use super::{Counts, Fault, GlobalMemory, Launch, run};
use crate::ptx::parse;

/// Runs one group. `%t` is the thread's number, `%own` the address of its word in `%out`, and `%r` goes there at the end.
fn outcome(threads: usize, body: &str) -> Result<(Vec<u32>, Counts), Fault> {
    let text = format!(
        ".target sm_90\n.entry k(.param .u64 out) {{ .shared .align 4 .b8 tile[256];
        ld.param.u64 %out, [out]; mov.u32 %t, %tid.x; mad.wide.u32 %own, %t, 4, %out;
        mad.wide.u32 %cell, %t, 4, tile; {body} st.global.u32 [%own], %r; ret; }}"
    );
    let mut memory = GlobalMemory::default();
    let out = memory.allocate(1024).unwrap();
    let launch = Launch {
        groups: [1; 3],
        group_size: [threads, 1, 1],
        parameters: vec![out as u64],
        dynamic_shared_bytes: 0,
    };
    let counts = run(&parse(&text).unwrap(), &launch, &memory, usize::MAX).map_err(|(fault, _)| fault)?;
    // SAFETY: the allocation is live, and has a word for each thread.
    Ok((unsafe { std::slice::from_raw_parts(out as *const u32, threads) }.to_vec(), counts))
}

fn words(threads: usize, body: &str) -> Vec<u32> {
    outcome(threads, body).unwrap().0
}

#[test]
fn instructions_at_their_edges() {
    let cases = [
        ("shl.b32 %r, 1, 32;", 0),
        ("shr.s32 %r, -8, 99;", u32::MAX),
        ("shr.u32 %r, -8, 1;", 0x7fff_fffc),
        ("mul.hi.s32 %r, -1, 2;", u32::MAX),
        ("mul.hi.u32 %r, -1, 2;", 1),
        ("rem.s32 %r, -7, 2;", u32::MAX),
        ("clz.b32 %r, 1;", 31),
        ("bfe.s32 %r, 0xf0, 4, 4;", u32::MAX),
        ("bfi.b32 %r, 0xff, 0, 4, 4;", 0xf0),
        ("prmt.b32 %r, 0x03020180, 0x07060504, 0x7818;", 0x07ff_01ff),
        ("shf.l.wrap.b32 %r, 0x80000000, 1, 33;", 3),
        ("cvt.s32.s8 %r, 0x180;", 0xffff_ff80),
        ("cvt.rzi.s32.f32 %r, 0f7F800000;", 0x7fff_ffff),
        ("cvt.rzi.s32.f32 %r, 0f7FC00000;", 0),
        ("cvt.rzi.s32.f64 %r, 0d7FF8000000000000;", 1 << 31),
        ("cvt.rni.u32.f32 %r, 0f40200000;", 2),
        ("min.f32 %r, 0f7FC00000, 0f3F800000;", 0x3f80_0000),
        ("min.f32 %r, 0f00000000, 0f80000000;", 1 << 31),
        ("copysign.f32 %r, 0f80000000, 0f3F800000;", 0xbf80_0000),
        ("setp.ltu.f32 %p, 0f7FC00000, 0f00000000; selp.u32 %r, 5, 6, %p;", 5),
        ("mov.b64 %w, {1, 2}; { .reg .b32 low; mov.b64 {low, %r}, %w; }", 2),
        ("st.global.u32 [%own], 0; atom.global.add.f32 %r, [%own], 0f00000001; ld.u32 %r, [%own];", 0),
        ("st.global.v2.u32 [%out+8], {3, 4}; ld.global.nc.v4.u32 {%a, %b, %c, %r}, [%out];", 4),
    ];
    for (body, expected) in cases {
        assert_eq!(words(1, body), [expected], "{body}");
    }
}

#[test]
fn shuffles_keep_to_their_segments() {
    let expect =
        |body, source: fn(u32) -> u32| assert_eq!(words(32, body), Vec::from_iter((0..32).map(source)));
    expect("shfl.sync.down.b32 %r, %t, 4, 31, -1;", |lane| if lane < 28 { lane + 4 } else { lane });
    expect("shfl.sync.up.b32 %r, %t, 1, 0x1800, -1;", |lane| if lane % 8 == 0 { lane } else { lane - 1 });
    expect("shfl.sync.bfly.b32 %r, %t, 5, 31, -1;", |lane| lane ^ 5);
    expect("shfl.sync.idx.b32 %r, %t, 2, 0x101f, -1;", |lane| lane / 16 * 16 + 2);
}

#[test]
fn paths_meet_again_after_a_loop() {
    let body = "mov.u32 %n, 0; again: add.u32 %n, %n, 1; setp.le.u32 %p, %n, %t; @%p bra again;
        shfl.sync.bfly.b32 %r, %n, 1, 31, -1;";
    let (words, counts) = outcome(32, body).unwrap();
    assert_eq!(words, Vec::from_iter((0..32).map(|lane| (lane ^ 1) + 1)));
    assert_eq!((counts.sectors, counts.used_bytes, counts.shuffles), (4, 128, 1));
}

#[test]
fn a_strided_load_wastes_its_sectors() {
    let (_, counts) = outcome(32, "mad.wide.u32 %a, %t, 32, %out; ld.global.u32 %r, [%a];").unwrap();
    assert_eq!((counts.sectors, counts.used_bytes), (32 + 4, 128 + 128));
}

#[test]
fn a_barrier_orders_shared_memory() {
    let body = |between| format!("st.shared.u32 [%cell], %t; {between} ld.shared.u32 %r, [tile+252];");
    assert_eq!(words(64, &body("bar.sync 0;")), [63; 64]);
    assert_eq!(outcome(64, &body("")).err(), Some(Fault::SharedMemoryRace));
}

#[test]
fn what_is_undefined_is_a_fault() {
    let cases = [
        ("ld.global.u32 %r, [%own+1000];", Fault::IllegalAddress),
        ("ld.shared.u32 %r, [%cell+4];", Fault::IllegalAddress),
        ("ld.local.u32 %r, [0];", Fault::IllegalAddress),
        ("ld.global.v2.u32 {%r, %s}, [%own];", Fault::MisalignedAddress),
        ("st.shared.u32 [tile], %t;", Fault::SharedMemoryRace),
        ("setp.eq.u32 %p, %t, 3; @%p ret; bar.sync 0;", Fault::DivergentBarrier),
        ("setp.lt.u32 %p, %t, 32; @%p bra past; bar.sync 0; past:", Fault::DivergentBarrier),
        ("setp.eq.u32 %p, %t, 3; @%p ret; shfl.sync.idx.b32 %r, %t, 3, 31, -1;", Fault::DivergentShuffle),
        ("trap;", Fault::Trap),
    ];
    for (body, fault) in cases {
        assert_eq!(outcome(64, body).err(), Some(fault), "{body}");
    }
}

#[test]
fn an_unknown_instruction_is_refused() {
    let refusal = parse(".target sm_90\n.entry k() { add.rz.f32 %a, %b, %c; }").err().unwrap();
    assert!(refusal.contains("add.rz.f32"));
}
