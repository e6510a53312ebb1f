"""One gradient beside this machine's arithmetic and memory limits, and the gradients for each effective draw."""

import ctypes
import sys
import time
from pathlib import Path

import jigo as jg
from jigo.compiler import machine
from jigo.compiler.layout import aligned_zeros

sys.path.insert(0, str(Path(__file__).parent / "race"))
import models
from workloads import PARAMETERS, columns, score

CHAINS = 12  # independent sums, enough to keep every multiplier busy


def quickest(job, repeats=7):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def loop(reads):
    """Seconds for each double of a loop of fused multiply-adds, on registers or on `reads` doubles of memory."""
    width = machine.host_width()
    vector, turns = f"<{width} x double>", max(reads // (width * CHAINS), 1) if reads else 100_000
    lines = [f"%s{k} = phi {vector} [splat (double {k}.0), %entry], [%t{k}, %body]" for k in range(CHAINS)]
    for k in range(CHAINS):
        lines += [f"%p{k} = getelementptr {vector}, ptr %at, i64 {k}", f"%x{k} = load {vector}, ptr %p{k}"] * bool(
            reads
        )
        addend = f"%x{k}" if reads else "splat (double 1.0)"
        lines += [
            f"%t{k} = call {vector} @llvm.fmuladd({vector} %s{k}, {vector} splat (double 0.5), {vector} {addend})"
        ]
    text = "\n".join(
        [
            "define void @f(ptr %data) {\nentry:\nbr label %body\nbody:",
            "%i = phi i64 [0, %entry], [%j, %body]\n%at = phi ptr [%data, %entry], [%next, %body]",
            *lines,
            f"%next = getelementptr {vector}, ptr %at, i64 {CHAINS}\n%j = add i64 %i, 1",
            f"%more = icmp slt i64 %j, {turns}\nbr i1 %more, label %body, label %end\nend:",
            *(f"store volatile {vector} %t{k}, ptr %data" for k in range(CHAINS)),
            "ret void\n}",
        ]
    )
    code, data = machine.Loaded(machine.assemble(text)), aligned_zeros(reads + width * CHAINS)
    data[:] = 1
    run, passes = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(code.address("f")), max(10**7 // (turns * width * CHAINS), 1)
    address = data.ctypes.data
    return quickest(lambda: [run(address) for _ in range(passes)]) / (passes * turns * width * CHAINS)


def floating_point_steps(density):
    """Vector arithmetic instructions for each row, counted in the longest block of the kernel's IR."""
    from jigo import expr as ex
    from jigo.compiler.layout import Layout
    from jigo.compiler.loops import generate

    layout = Layout([density.log_density, *ex.gradient(density.log_density, density.free)], density.free, 4)
    rows, loops = layout.axes[0], generate(layout).split("\nhead")
    vector = f"<{layout.lanes(rows)} x double>"
    wide = max(([line for line in each.splitlines() if vector in line] for each in loops), key=len)
    adds, products = (sum(f"= {name} contract" in line for line in wide) for name in ("fadd", "fmul"))
    others = sum(
        any(f" {name} " in line for name in ("fadd", "fsub", "fmul", "fdiv")) or "fma" in line or "fmuladd" in line
        for line in wide
    )
    return rows.size, others - min(adds, products)  # a product and a sum fuse into one


print(f"One core does {1e-9 / loop(0):.0f} thousand million multiply-adds a second.\n")
print("| Workload | One gradient, µs | Arithmetic limit, µs | Memory limit, µs | Gradients per effective draw |")
print("|---|--:|--:|--:|--:|")
for name in ("wells", "clicks", "orders"):
    post = jg.fit(getattr(models, name), columns(name, *sys.argv[1:]), seed=1)
    chains = post._solution.sampled.chains
    kernel, density = chains.compiled.kernel, chains.density
    points = post._solution.sampled.transitions.position[0, :100]
    rows, steps = floating_point_steps(density)
    doubles = len(kernel._arena)
    effective = score({each: post[each].draws for each in PARAMETERS[name]}, 1)["ess"]
    print(
        f"| {name} | {1e6 * quickest(lambda: kernel.each(points)) / len(points):,.1f} "  # noqa: B023
        f"| {1e6 * rows * steps * loop(0):,.1f} | {1e6 * doubles * loop(doubles):,.1f} "
        f"| {chains.work / density.work / effective:.1f} |"
    )
