"""IR text to machine code for this processor."""

from functools import cache

import llvmlite.binding as llvm


@cache
def host() -> tuple[str, str]:
    """The processor's name and features."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def host_width() -> int:
    """Doubles in the widest vector register."""
    features = host()[1].split(",")
    return 8 if "+avx512f" in features else 4 if "+avx" in features else 2


def _target_machine() -> llvm.TargetMachine:
    cpu, features = host()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(cpu=cpu, features=features, opt=2, jit=True)


def assemble(text: str) -> bytes:
    """The object file of a module."""
    machine = _target_machine()
    module = llvm.parse_assembly(text)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    return machine.emit_object(module)


class Loaded:
    """An object file in executable memory, for as long as this lives."""

    def __init__(self, object_file: bytes) -> None:
        machine = _target_machine()
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(object_file))
        self._engine.finalize_object()

    def address(self, name: str) -> int:
        return self._engine.get_function_address(name)
