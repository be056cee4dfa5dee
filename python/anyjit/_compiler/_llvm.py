"""Turns LLVM text into code. This is the only module that loads LLVM, and it imports nothing of anyjit.

Run as a script, it is the helper process: it answers pickled requests on its standard streams.
"""

import _thread
import contextlib
import ctypes
import functools
import os
import pickle
import sys
from collections.abc import Callable
from typing import Any

_TRIPLES = {
    "spirv": "spirv64v1.2-unknown-unknown",
    "ptx": "nvptx64-nvidia-cuda",
    "amdgpu": "amdgcn-amd-amdhsa",
}
# The loader reads ELF on every system, so these ask for that, with the system's own calling convention.
_HOST_TRIPLES = {"darwin": "arm64-apple-macosx11.0.0-elf", "win32": "x86_64-pc-windows-msvc-elf"}
# LLVM's CPU and features for each level of AArch64.
_ARM_LEVELS = {"armv8-a": ("generic", ""), "armv8-a+lse": ("generic", "+lse")}
# Whether the helper runs each request in a child, which keeps what LLVM does there from the next.
FORKS = sys.platform != "win32"
# Releases of ROCm before 6.3 cannot load LLVM's default, which is version 6.
_CODE_OBJECT_VERSION = """
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 400}
"""


@functools.cache
def _binding() -> Any:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    llvm.initialize_native_asmparser()
    return llvm


@functools.cache
def _context(worker: int) -> Any:
    """Neither a context nor a machine may serve two threads at once, so each worker has its own."""
    return _binding().create_context()


def _host_triple() -> str:
    return _HOST_TRIPLES.get(sys.platform) or _binding().get_process_triple()


@functools.cache
def _host_machine(cpu: str, optimises: bool, worker: int) -> Any:
    llvm, triple, features = _binding(), _host_triple(), ""
    if triple == _HOST_TRIPLES["darwin"]:
        # Every Mac has what the first had.
        cpu = "apple-m1"
    elif cpu in _ARM_LEVELS:
        cpu, features = _ARM_LEVELS[cpu]
    elif cpu == "native":
        cpu, features = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    target = llvm.Target.from_triple(triple)
    level = 2 if optimises else 0
    return target.create_target_machine(cpu, features, level, reloc="pic", codemodel="small")


def _parse_all(texts: list[str], machine: Any, worker: int = 0) -> Any:
    layout = f'target datalayout = "{machine.target_data}"\n'
    module, *others = (_binding().parse_assembly(layout + text, _context(worker)) for text in texts)
    for other in others:
        module.link_in(other)
    module.verify()
    return module


def _emit(machine: Any, module: Any, stage: str) -> Any:
    if stage == "llvm":
        return str(module)
    return machine.emit_assembly(module) if stage == "asm" else _emit_object(machine, module)


def _emit_object(machine: Any, module: Any) -> bytes:
    """`machine.emit_object`, without the one lock that llvmlite holds around every call of LLVM."""
    ffi = _binding().ffi
    with ffi.OutputString() as error:
        buffer = ffi.lib.LLVMPY_TargetMachineEmitToMemory._cfn(machine, module, True, error)
        if not buffer:
            raise RuntimeError(str(error))
    try:
        return ctypes.string_at(ffi.lib.LLVMPY_GetBufferStart(buffer), ffi.lib.LLVMPY_GetBufferSize(buffer))
    finally:
        ffi.lib.LLVMPY_DisposeMemoryBuffer(buffer)


@functools.cache
def _host_passes() -> Any:
    """There is only one, because llvmlite never frees a pass manager."""
    passes = _binding().create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_instruction_combine_pass()
    passes.add_simplify_cfg_pass()
    return passes


def host_code(texts: list[str], cpu: str, optimises: bool, stage: str, worker: int = 0) -> Any:
    """Loops are already vectorised and their loads hoisted, so LLVM's own pipeline would only cost time."""
    llvm, machine = _binding(), _host_machine(cpu, optimises, worker)
    module = _parse_all([f'target triple = "{machine.triple}"\n{text}' for text in texts], machine, worker)
    # These are closed here because a Ctrl-C that came while a finaliser freed them would be lost.
    if optimises:
        with llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()) as builder:
            _host_passes().run(module, builder)
    with module:
        return _emit(machine, module, stage)


def host_objects(modules: list[tuple[str, bool]], cpu: str, threads: int) -> list[bytes]:
    """An object for each text, which comes with whether to optimise it."""
    objects = [b""] * len(modules)
    waiting = iter(enumerate(modules))
    errors: list[BaseException] = []

    def work(worker: int) -> None:
        try:
            for at, (text, optimises) in waiting:
                if not errors:
                    objects[at] = host_code([text], cpu, optimises, "binary", worker)
        except BaseException as error:
            errors.append(error)

    _binding()
    _with_helpers(work, min(threads, len(modules)))
    if errors:
        raise errors[0]
    return objects


def _with_helpers(work: Callable[[int], None], count: int) -> None:
    """Calls `work(0)` here, and `work(n)` on other threads. None outlives this, even after a Ctrl-C."""
    is_open = True
    busy = [_thread.allocate_lock() for _ in range(count)]

    def help_out(worker: int) -> None:
        with busy[worker]:
            if is_open:
                work(worker)

    try:
        # No thread starts once the interpreter is exiting, or past a limit on threads.
        with contextlib.suppress(RuntimeError):
            for worker in range(1, count):
                _thread.start_new_thread(help_out, (worker,))
        work(0)
    finally:
        is_open = False
        _wait_for(busy)


def _wait_for(locks: list[_thread.LockType]) -> None:
    try:
        for lock in locks:
            with lock:
                pass
    except BaseException:
        # A signal's exception waits too, or the next compile would share a context with this one.
        _wait_for(locks)
        raise


def optimised_object(text: str) -> bytes:
    """For code that the user wrote with llvmlite, which needs LLVM's own pipeline."""
    llvm = _binding()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    features = llvm.get_host_cpu_features().flatten()
    machine = target.create_target_machine(llvm.get_host_cpu_name(), features, 3, jit=True)
    module = _parse_all([f'target triple = "{machine.triple}"\n{text}'], machine)
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=3))
    builder.getModulePassManager().run(module, builder)
    return _emit_object(machine, module)


# Each owns the memory of some code, which programs may call until the process ends.
_engines: list[object] = []


def load(code: bytes, needed: list[str], symbol: str) -> int:
    """Links an object that needs these symbols against this process, and gives the address of a function."""
    llvm = _binding()
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(jit=True)
    # Once there is an engine, LLVM looks for symbols in the whole process.
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    for name in needed:
        # LLVM would end the process.
        if not llvm.address_of_symbol(name):
            raise RuntimeError(f"the symbol {name} is not in this process")
    _engines.append(engine)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return int(engine.get_function_address(symbol))


def device_code(language: str, texts: list[str], stage: str) -> Any:
    """One module with all these kernels."""
    llvm, (backend, _, architecture) = _binding(), language.partition(":")
    triple, level = _TRIPLES[backend], 0 if backend == "spirv" else 2
    machine = llvm.Target.from_triple(triple).create_target_machine(
        architecture, opt=level, codemodel="default"
    )
    header = f'target triple = "{triple}"'
    if backend == "amdgpu":
        texts = [*texts, header + _CODE_OBJECT_VERSION]
    module = _parse_all(texts or [header], machine)
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=level))
    passes = builder.getModulePassManager() if level else llvm.create_new_module_pass_manager()
    if not level:
        # The SPIR-V back end miscompiles optimised code, so drivers get it plain.
        passes.add_sroa_pass()
        passes.add_dead_code_elimination_pass()
    passes.run(module, builder)
    if backend == "ptx" and stage == "binary":
        # NVIDIA's driver takes PTX, which is text.
        return machine.emit_assembly(module).encode()
    return _emit(machine, module, stage)


def _answer(name: str, args: tuple[object, ...]) -> bytes:
    try:
        return pickle.dumps((True, globals()[name](*args)))
    except Exception as error:
        return pickle.dumps((False, str(error)))


def _answer_in_child(name: str, args: tuple[object, ...]) -> bytes:
    """The SPIR-V back end keeps block numbers from one module to the next, and then emits invalid code."""
    if sys.platform == "win32":
        raise NotImplementedError("Windows has no fork")
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        with open(writer, "wb") as pipe:
            pipe.write(_answer(name, args))
        os._exit(0)
    os.close(writer)
    with open(reader, "rb") as pipe:
        pickled = pipe.read()
    return pickled if os.waitpid(child, 0)[1] == 0 else pickle.dumps((False, None))


def _serve() -> None:
    requests, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    # Nothing that LLVM prints may get among the answers.
    os.dup2(2, 1)
    sys.path[:] = pickle.load(requests)
    _binding().initialize_all_targets()
    _binding().initialize_all_asmprinters()
    # A module declares this extension only if it shuffles.
    _binding().set_option("anyjit", "--spirv-ext=+SPV_INTEL_subgroups")
    answer = _answer_in_child if FORKS else _answer
    while requests.peek(1):  # type: ignore[union-attr]
        answers.write(answer(*pickle.load(requests)))
        answers.flush()


if __name__ == "__main__":
    _serve()
