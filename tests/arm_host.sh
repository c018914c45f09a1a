#!/usr/bin/env bash
# usage: arm_host.sh FOLDER
# Cross-compiles kiln for AArch64 Linux against Debian's arm64 packages, which it unpacks in FOLDER,
# and runs its commands and its JIT under QEMU.
set -euo pipefail
source=$(dirname "$(readlink -f "$0")")/..
mkdir -p "$1"
cd "$1"
root=$PWD/root

if [[ ! -e $root ]]; then
  mkdir -p lists/partial
  apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "Dir::State::Lists=$PWD/lists"
    -o "Dir::Cache=$PWD" -o Dir::State::status=/dev/null)
  "${apt[@]}" update
  "${apt[@]}" download llvm-19-dev lib{yaml-dev,yaml-0-2,zstd-dev,zstd1,protobuf-c-dev,protobuf-c1,cunit1-dev,cunit1} zlib1g-dev
  for package in *.deb; do
    dpkg-deb -x "$package" unpacked
  done
  rm unpacked/usr/lib/aarch64-linux-gnu/libz.so
  mv unpacked "$root"
fi

# This machine's llvm-config knows the names of the libraries.
cat >llvm-config <<END
#!/bin/sh
llvm-config-19 "\$@" | sed 's,/usr/lib/llvm-19,$root&,g'
END
chmod +x llvm-config
libraries=$root/usr/lib/aarch64-linux-gnu
cmake -S "$source" -B . -G Ninja --log-level=NOTICE -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
  -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc -DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS=-O1 -DKILN_WERROR=ON \
  -DCMAKE_EXE_LINKER_FLAGS="-L$libraries" -DCMAKE_SHARED_LINKER_FLAGS="-L$libraries" \
  -DCMAKE_PREFIX_PATH="$root/usr" -DKILN_LLVM_CONFIG="$PWD/llvm-config"
cmake --build . --target kiln libkiln random_test

run() {
  qemu-aarch64 -L /usr/aarch64-linux-gnu -E "LD_LIBRARY_PATH=$libraries:$PWD" -cpu "$@"
}

export KILN_CACHE_DIR=$PWD/cache
aarch64-linux-gnu-gcc -I "$source/include" "$source/examples/embedding/client.c" libkiln.so "-Wl,-rpath-link,$libraries" -o client
echo "{include: [std], ops: {wave: {outputs: [y], body: 'y = softmax(sin(f32(arange(1000))))'}}}" >wave.yaml
for cpu in cortex-a53 max; do
  echo "kiln on $cpu:"
  run "$cpu" ./kiln run wave.yaml -o results --verify
  run "$cpu" ./client
done
run max ./kiln bench "$source/examples/nn.yaml" --op softmax M=4 N=64
KILN_LEVEL=4 run max tests/random_test random_programs
