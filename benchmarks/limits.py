"""One evaluation beside this machine's arithmetic and memory limits, and the evaluations for each effective draw.

NUTS evaluates the gradient. The default fit of these workloads evaluates the density alone, but for its warm-up.
"""

import ctypes
import sys
import time
from pathlib import Path

import jigo as jg
from jigo.compiler import machine, with_products
from jigo.compiler.layout import aligned_zeros
from jigo.engine import sampled_in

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


def floating_point_steps(density, with_gradient):
    """Vector arithmetic instructions for each row, counted in the longest block of the kernel's IR."""
    from jigo import expr as ex
    from jigo.compiler.layout import KernelLayout
    from jigo.compiler.loops import generate

    slopes = ex.gradient(density.log_density, density.free) if with_gradient else []
    layout = KernelLayout([with_products(density.log_density), *slopes], density.free, 4)
    rows, loops = layout.axes[0], generate(layout).split("\nhead")
    vector = f"<{layout.lanes(rows)} x double>"
    wide = max(([line for line in each.splitlines() if vector in line] for each in loops), key=len)
    adds, products = (sum(f"= {name} contract" in line for line in wide) for name in ("fadd", "fmul"))
    others = sum(
        any(f" {name} " in line for name in ("fadd", "fsub", "fmul", "fdiv")) or "fma" in line or "fmuladd" in line
        for line in wide
    )
    return rows.size, others - min(adds, products)  # a product and a sum fuse into one


def row(name, method):
    post = jg.fit(getattr(models, name), columns(name, *sys.argv[1:]), seed=1, method=method)
    sampled = sampled_in(post.fit.parts)
    chains, density = sampled.chains, sampled.chains.compiled.density
    evaluations = getattr(chains, "evaluations", None)
    kernel = evaluations._kernel_without_gradient if evaluations else chains.compiled.kernel
    points = sampled.transitions.position[0, :96]
    seconds = quickest(lambda: kernel.each(points.reshape(-1, kernel.dimension))) / len(points)
    rows, steps = floating_point_steps(density, with_gradient=not evaluations)
    doubles, abreast = len(kernel._arena), kernel.dimension // density.dimension
    effective = score({each: post[each].draws for each in PARAMETERS[name]}, 1)["ess"]
    count = chains.work / density.work
    return (
        f"| {name} | {'density' if evaluations else 'gradient'} | {1e6 * seconds:,.1f} "
        f"| {1e6 * rows * steps * loop(0):,.1f} | {1e6 * doubles * loop(doubles) / abreast:,.1f} "
        f"| {count / effective:.1f} |"
    )


print(f"One core does {1e-9 / loop(0):.0f} thousand million multiply-adds a second.\n")
print("| Workload | Evaluation | µs | Arithmetic limit, µs | Memory limit, µs | For each effective draw |")
print("|---|---|--:|--:|--:|--:|")
for name in ("wells", "clicks", "orders"):
    print(row(name, "nuts"), row(name, "auto"), sep="\n")
