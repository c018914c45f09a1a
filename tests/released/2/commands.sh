# Command lines that scripts may have, with the files and exit statuses that they count on.
# Run it with `sh -e` in a copy of this folder, with the program in $kiln and a C compiler in $cc.
has() { for file; do test -s "$file"; done; }
status() { "$kiln" "$@" >/dev/null 2>said && echo 0 || echo $?; }

"$kiln" --version | grep '^kiln [0-9]'
"$kiln" --help
"$kiln" -h
"$kiln" build --help
"$kiln" check small.yaml common.yaml --diagnostics=text
test "$(status check missing.yaml)" = 1
test "$(status check --unheard-of)" = 2
echo 'ops: 1' >bad.yaml
test "$(status check bad.yaml)" = 1
grep '^bad.yaml:1:6: error: ' said

"$kiln" build small.yaml -o default
has default/libsmall.a default/small.h default/small.manifest.json
echo "small.yaml --output 'all kinds' --name=k -g -j 1 --no-cache" >words
"$kiln" build @words --emit obj,ll,bc,asm --emit=ptx,python --target x86-64 --target sm_80 --depfile k.d
cd 'all kinds'
has k.o k.ll k.sm_80.ll k.bc k.s k.ptx k.py libk.so kiln_runtime.o kiln_cuda_runtime.o
cd ..
grep '^small.yaml:$' k.d
"$kiln" build -o piped --emit ptx --target sm_75,sm_90 -- - <small.yaml
has piped/stdin.sm_75.ptx piped/stdin.sm_90.ptx
"$kiln" build model.onnx kernel.info --const gain=2 --target x86-64 -o imported
cat >imported/prototypes.c <<END
#include "model.h"
int32_t (*model)(const kiln_context *, const float *, float *, int64_t) = model_model;
int32_t (*kernel)(const kiln_context *, float *) = model_Fused_Clear_2;
END
"$cc" -Werror -fsyntax-only imported/prototypes.c

"$kiln" build small.yaml -o dumped --target native --math strict --amp bf16 --verify-each --time-passes \
  --disable-pass fold,simplify --dump-ir steps --dump-op negate --dump-pass lower,assembly --dump-changed \
  --dump-diff
has steps/small_negate/00-frontend.kir steps/small_negate/*-lower.kir steps/small_negate/*-lower.diff \
  steps/small_negate/*-assembly.s
"$kiln" opt small.yaml --passes inline,specialize,fuse,plan --math fast --amp f16 -o planned.kir
has planned.kir
"$kiln" opt small.yaml --passes specialize,fuse -o - >fused.kir
"$kiln" run fused.kir x=2 --verify --reference small.yaml -o ran
has ran/y.npy
for format in text dot html; do
  "$kiln" explain small.yaml --op negate --format $format -o explained.$format
  has explained.$format
done

"$kiln" opt small.yaml --stop-after plan --target x86-64 -o stopped.kir
"$kiln" build stopped.kir -o piped --pass lowered=cat --cmake-depfile cmake.d
has cmake.d
"$kiln" reduce small.yaml -o reduced.yaml --command 'echo gone; ! grep -q negate "$1"' --match gone --timeout 60
has reduced.yaml
"$kiln" build small.yaml -o plain --plain --target x86-64-v3 --emit ll
has plain/small.ll
"$kiln" build control.yaml --name c --target x86-64 --weights file -o mapped
has mapped/c.weights
grep c_load_weights mapped/c.h
for triple in x86_64-linux-gnu aarch64-linux-gnu aarch64-linux-android x86_64-linux-android x86_64-windows-gnu \
  arm64-apple-macos x86_64-apple-macos; do
  "$kiln" build small.yaml --triple $triple -o $triple
  has $triple/libsmall.a
done
"$kiln" build small.yaml --triple x86_64-windows-msvc -o msvc
has msvc/small.lib

KILN_NUM_THREADS=3 "$kiln" bench small.yaml x=0..1 --seconds 0.001 --format json | grep '"threads": 3'
"$kiln" tune small.yaml x=1 --budget 0.001 -o small.tuning
"$kiln" tune small.yaml x=1 --budget 0.001 --schedule --verbose
"$kiln" bench small.yaml --seconds 0.001 --format text --tuning small.tuning

for target in x86-64 x86-64-v2 x86-64-v3 x86-64-v4 x86-64-v4-vnni x86-64-v4-bf16 core2 nehalem westmere \
  sandybridge ivybridge silvermont goldmont tremont haswell broadwell skylake alderlake raptorlake \
  meteorlake arrowlake sierraforest skylake-avx512 cascadelake cooperlake icelake-client icelake-server \
  tigerlake rocketlake sapphirerapids emeraldrapids graniterapids znver1 znver2 znver3 znver4 znver5 \
  sm_75 sm_80 sm_86 sm_87 sm_89 sm_90 sm_90a sm_100 sm_103 sm_110 sm_120 sm_121 \
  sm_80-preview sm_89-preview sm_90a-preview aarch64 aarch64-dotprod aarch64-i8mm aarch64-bf16 carmel ampere1 \
  cortex-a53 cortex-a55 cortex-a57 cortex-a72 cortex-a73 cortex-a76 cortex-a77 cortex-a78 cortex-a78ae \
  cortex-a510 cortex-a710 cortex-a720 cortex-x1 cortex-x2 cortex-x4 neoverse-n1 neoverse-n2 neoverse-v1 \
  neoverse-v2 apple-m1 apple-m2 apple-m3 apple-m4; do
  "$kiln" opt small.yaml --target $target >/dev/null
done

KILN_CACHE_DIR=own "$kiln" run small.yaml x=2 -o ran
KILN_CACHE_DIR='' XDG_CACHE_HOME="$PWD/caches" "$kiln" run small.yaml x=2 -o ran
test -d own
test -d caches/kiln
for action in stats verify prune clear; do
  KILN_CACHE_DIR=own "$kiln" cache $action
done
# A setting that is still read is named when it makes no sense. `stats` asks no server.
for name in KILN_CACHE_MAX_SIZE KILN_CACHE_MAX_ENTRIES KILN_SHARED_CACHE KILN_SHARED_CACHE_TOKEN \
  KILN_SHARED_CACHE_TIMEOUT_MS; do
  env KILN_SHARED_CACHE=http://cache.invalid "$name=no sense" "$kiln" cache stats 2>&1 | grep -w $name
done
