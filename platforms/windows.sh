#!/usr/bin/env bash
# The portable tests on 64-bit Windows Python, under Wine. Arguments replace them.
source "$(dirname "$0")/common.sh"
WINDOWS=$PWD/.venv-windows

debian wine wine wine64
foreign_python "$WINDOWS" win-64
foreign_wheels "$WINDOWS/Lib/site-packages" x86_64-pc-windows-msvc
rm -f "$WINDOWS/DLLs/_wmi.pyd"  # Wine lacks what it calls, and Python does without it

export WINEPREFIX=$WINDOWS/wine WINEDEBUG=-all WINEPATH="Z:$WINDOWS/Library/bin"
# Microsoft's own C runtime, which comes with that Python, and no dialogue for .NET, a browser or a crash.
export WINEDLLOVERRIDES="ucrtbase=n,b;mscoree=;mshtml=;winedbg.exe="
[ -d "$WINEPREFIX" ] || wine winecfg -v win10
# Wine 8 lacks bcryptprimitives.dll, which the reader of workbooks needs.
[ -f "$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll" ] || export PYTEST_ADDOPTS='-k "not xlsx"'
# Python under Wine needs pipes for its standard streams.
true | wine "$WINDOWS/python.exe" -m pytest -p no:cacheprovider -rs "${@:-${PORTABLE[@]}}" 2>&1 | cat
