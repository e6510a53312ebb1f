#!/usr/bin/env bash
# The portable tests on 64-bit Arm Linux, under QEMU. Arguments replace them.
source "$(dirname "$0")/common.sh"
ARM=$PWD/.venv-arm

debian qemu-aarch64 qemu-user
CONDA_OVERRIDE_GLIBC=2.28 foreign_python "$ARM" linux-aarch64 sysroot_linux-aarch64=2.28 libstdcxx
foreign_wheels "$ARM/lib/python$PYTHON_VERSION/site-packages" aarch64-manylinux_2_28

# Python takes this script for itself, so the processes that a test starts are emulated too.
cat >"$ARM/bin/emulated" <<SCRIPT
#!/bin/sh
exec qemu-aarch64 -cpu neoverse-n1 -L "$ARM/aarch64-conda-linux-gnu/sysroot" -E LD_LIBRARY_PATH="$ARM/lib" \\
  -0 "$ARM/bin/emulated" "$ARM/bin/python$PYTHON_VERSION" "\$@"
SCRIPT
chmod +x "$ARM/bin/emulated"
"$ARM/bin/emulated" -m pytest -p no:cacheprovider -rs "${@:-${PORTABLE[@]}}"
