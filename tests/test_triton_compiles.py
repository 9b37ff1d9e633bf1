"""The Triton kernels compile for real GPUs. The interpreter accepts more than the compiler."""

import os
import re
import subprocess
import sys

import pytest


def signatures():
    from warfast.backends.triton_kernels import distances, sorting

    for bits, infinity in [("i16", 0x7C00), ("i32", 0x7F80_0000), ("i64", 0x7FF << 52)]:
        # Triton makes a constant of an argument that is 1.
        for size, levels, inner in [(2, 1, 1), (6, 3, "i32")]:
            common = [f"*{bits}", "*u8", f"*{bits}", "i64", inner, size]
            yield sorting.sort_kernel, [*common, levels, sorting.BLOCK, size == 2, infinity]
            yield sorting.move_kernel, [*common, sorting.BLOCK, size == 2]
    for real, itemsize, size in [("*fp32", 4, "i32"), ("*fp64", 8, "i64"), ("*fp32", 4, 1)]:
        tile = distances.Tile.fitting(1 if size == 1 else 1000, itemsize)
        sizes = [size, size, "i32", "i32", size, "i32", *tile, size != 1]
        yield distances.sum_kernel, [real, real, "*fp64", size == 1, *sizes]
        yield distances.direction_kernel, [real, real, real, "*fp64", *sizes]
        yield distances.nearest_kernel, [real, real, real, "*i64", *sizes]


def compile_all(architecture):
    import triton
    from triton.backends.compiler import GPUTarget
    from triton.compiler import ASTSource

    for kernel, arguments in signatures():
        named = dict(zip(kernel.arg_names, arguments, strict=True))
        constants = {name: value for name, value in named.items() if not isinstance(value, str)}
        source = ASTSource(kernel, named | dict.fromkeys(constants, "constexpr"), constants)
        code = triton.compile(source, target=GPUTarget("cuda", architecture, 32)).asm
        assert code["cubin"]
        assert "tf32" not in code["ptx"]
        assert not re.search(r"\bsqrt\.approx", code["ptx"])  # rsqrt only starts a Newton step


@pytest.mark.parametrize("architecture", ["80", "90"])
def test_every_kernel_compiles(architecture, tmp_path):
    pytest.importorskip("triton")
    environment = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, __file__, architecture], env=environment, check=True)


if __name__ == "__main__":
    compile_all(int(sys.argv[1]))
