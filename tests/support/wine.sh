#!/usr/bin/env bash
# usage: wine.sh FOLDER PROGRAM [ARG...]
# Runs a program for Windows, with Wine's own files in FOLDER/wine. A crash starts no debugger.
set -euo pipefail
WINEPREFIX=$(readlink -f "$1")/wine
export WINEPREFIX WINEDEBUG=-all WINEDLLOVERRIDES='winedbg.exe,winemenubuilder.exe,mscoree,mshtml='
mkdir -p "$WINEPREFIX"
# Wine's services would hold on to the streams of the program that starts them.
flock --close "$WINEPREFIX" sh -c 'if wineserver --persistent=20; then wineboot; fi' </dev/null >/dev/null 2>&1
exec wine "${@:2}"
