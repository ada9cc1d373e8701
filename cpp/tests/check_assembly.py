"""Reads compiled kernels, and fails if the compiler or xsimd has quietly made them slow.

    python check_assembly.py OBJDUMP INSTRUCTION_SET OBJECT_FILE

Such kernels still give right answers, so no other test would notice.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Dialect:
    """Patterns for the instructions of one processor family."""

    jump: str
    multiply: str  # of vectors
    store: str  # of a vector register, whole or in part
    stack_load: str  # into a vector register
    scalar_move: str  # of one float, to or from memory
    scalar_arithmetic: str


X86 = Dialect(
    jump=r"j\w+ ([0-9a-f]+) <",
    multiply=r"v?(fmadd\d+|mul|dpbf16)p[sd] ",
    store=r"v?(mov|extract)\w* .*%[xyz]mm\d+,.*\)",
    stack_load=r"(?!v?broadcast).*\(%rsp\).*,%[xyz]mm",
    scalar_move=r"v?(movs[sd]|insertps|extractps|mov[hl]p[sd]) .*\(",
    scalar_arithmetic=r"v?(add|sub|mul|div|min|max|sqrt|fn?m(add|sub)\d+)s[sd] ",
)
ARM = Dialect(
    jump=r"(?:b|b\.\w+|[ct]bn?z) (?:.*, )?([0-9a-f]+) <",
    multiply=r"(fmla|fmul|bfdot) v",
    store=r"st\w+ [{qds]",
    stack_load=r"ld\w+ q.*\[sp",
    scalar_move=r"(ld|st)u?[rp] s|(ld|st)1 \{[^}]*\}\[",
    scalar_arithmetic=r"f(add|sub|mul|div|min|max|sqrt|n?m(add|sub)) [sd]\d",
)


@dataclass(frozen=True)
class InstructionSet:
    dialect: Dialect
    vector_bytes: int
    sums: int  # in the product's largest block
    whole_store: str


INSTRUCTION_SETS = {
    "sse2": InstructionSet(X86, 16, 12, r"mov[au]p[sd] %xmm\d+,.*\)"),
    "avx2": InstructionSet(X86, 32, 12, r"vmov\w+ %ymm\d+,.*\)"),
    "avx512": InstructionSet(X86, 64, 24, r"vmov\w+ %zmm\d+,.*\)"),
    "neon": InstructionSet(ARM, 16, 24, r"stu?r q"),
}
PRODUCTS = r"\b(multiply_strips|multiply_panel|dots|dot_strip)<"
# The sine is left out: xsimd reduces huge arguments one by one, on a path of their own.
ELEMENTWISE = r"\b(elementwise|softmax|gate|sum_over_outputs|softmax_cross_entropy)<(?!.*sine_unit)"

Function = list[tuple[int, str]]  # addresses and instructions


def disassemble(objdump: str, path: str) -> dict[str, Function]:
    command = [objdump, "--disassemble", "--demangle", "--no-show-raw-insn", path]
    functions: dict[str, Function] = {}
    for line in subprocess.check_output(command, text=True).splitlines():
        if heading := re.fullmatch(r"[0-9a-f]+ <(.*)>:", line):
            name = re.sub(r"mlpcore::|\(anonymous namespace\)::", "", heading[1])
            body = functions.setdefault(name, [])
        elif instruction := re.fullmatch(r"\s*([0-9a-f]+):\s(.*)", line):
            body.append((int(instruction[1], 16), " ".join(instruction[2].split())))
    return functions


def count(pattern: str, instructions: list[str]) -> int:
    return sum(re.match(pattern, instruction) is not None for instruction in instructions)


def inner_loops(function: Function, dialect: Dialect) -> Iterator[list[str]]:
    """Each run of instructions whose only jump goes back to its start."""
    straight: Function = []
    for address, instruction in function:
        straight.append((address, instruction))
        if instruction.startswith("ret"):
            straight = []
        elif jump := re.match(dialect.jump, instruction):
            if straight[0][0] <= (target := int(jump[1], 16)) <= address:
                yield [text for at, text in straight if at >= target]
            straight = []


def product_faults(functions: dict[str, Function], isa: InstructionSet) -> Iterator[str]:
    dialect, most = isa.dialect, 0
    for name, function in functions.items():
        if not re.search(PRODUCTS, name):
            continue
        loops = [loop for loop in inner_loops(function, dialect) if count(dialect.multiply, loop)]
        if not loops:
            yield f"no inner loop multiplies vectors in {name}"
        for loop in loops:
            most = max(most, count(dialect.multiply, loop))
            if count(dialect.store, loop) or count(dialect.stack_load, loop):
                yield f"sums are kept in memory in {name}"
    if most < isa.sums:
        yield f"the largest block has {most} sums in its loop, not {isa.sums}"


def transpose_faults(functions: dict[str, Function], isa: InstructionSet) -> Iterator[str]:
    for element, size in (("float", 4), ("double", 8)):
        lanes = isa.vector_bytes // size
        loops = [
            loop
            for name, function in functions.items()
            if re.search(rf"\btranspose\w*<(\d+l, )?{element}", name)
            for loop in inner_loops(function, isa.dialect)
        ]
        if not any(
            count(isa.whole_store, loop) >= lanes and not count(isa.dialect.scalar_move, loop)
            for loop in loops
        ):
            yield f"no loop transposes {lanes} whole vectors of {element} in registers"


def elementwise_faults(functions: dict[str, Function], isa: InstructionSet) -> Iterator[str]:
    for name, function in functions.items():
        if re.search(ELEMENTWISE, name) and any(
            count(isa.dialect.scalar_arithmetic, loop)
            for loop in inner_loops(function, isa.dialect)
        ):
            yield f"a loop computes one value at a time in {name}"


def library_calls(objdump: str, path: str) -> Iterator[str]:
    relocations = subprocess.check_output([objdump, "--reloc", "--demangle", path], text=True)
    for name in set(re.findall(r"(?:CALL26|JUMP26|PLT32) +(.*xsimd::.*)", relocations)):
        yield f"a call is left to {name}"


def shared_functions(objdump: str, path: str) -> Iterator[str]:
    """The linker keeps one copy of each, and an older CPU might be given this one."""
    symbols = subprocess.check_output([objdump, "--syms", "--demangle", path], text=True)
    for name in re.findall(r"^\w+ .w....F .*\t\w+ +(.*)", symbols, re.MULTILINE):
        yield f"other instruction sets may share {name}"


def main(objdump: str, name: str, path: str) -> int:
    base, _, products_only = name.partition("_")  # as in neon_bfloat16
    functions, isa = disassemble(objdump, path), INSTRUCTION_SETS[base]
    checks = [product_faults] + ([] if products_only else [transpose_faults, elementwise_faults])
    faults = sorted({fault for check in checks for fault in check(functions, isa)})
    faults += library_calls(objdump, path)
    if base.startswith("avx"):
        faults += shared_functions(objdump, path)
    for fault in faults:
        print(f"{name}: {fault[:150]}")
    print(f"{name}: {len(faults)} faults in {len(functions)} functions")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
