#!/usr/bin/env bash
# Stores what a release's programs and files look like: tests/released/make.sh NUMBER [BUILD_DIR]
# A new folder starts from the one before. Never run this on a folder that has been released.
set -euo pipefail
number=${1:?name the folder, such as 2}
build=$(readlink -f "${2:-build}")
cmake --build "$build" --target kiln libkiln kiln_names
cd "$(dirname "$(readlink -f "$0")")"
[[ -d $number ]] || cp -r "$((number - 1))" "$number"
cd "$number"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export KILN_CACHE_DIR=$scratch/cache
kiln=$build/kiln

rm -rf inputs results dumps stored
mkdir -p dumps stored/kiln
"$kiln" run inputs.yaml --target interp -o inputs
while read -r function file arguments; do
  # shellcheck disable=SC2086
  "$kiln" run "$file" --op "$function" $arguments --target interp -o "results/$function"
done <cases.txt

# dump FUNCTION TARGET LEVEL... keeps the frontend's dump, and the last of each other level.
dump() {
  local files level
  "$kiln" opt "$(grep "^$1 " cases.txt | cut -d' ' -f2)" --op "$1" --target "$2" |
    "$kiln" build - -o "$scratch" --dump-ir "$scratch/$1.$2"
  for level in "${@:3}"; do
    mapfile -t files < <(grep -lx "level $level" "$scratch/$1.$2"/*/*.kir)
    [[ $level == function ]] || files=("${files[-1]}")
    cp "${files[0]}" "dumps/$1.$2.$level.kir"
  done
}
dump scale_f32 x86-64 function variants schedule loops
dump lookup_2 x86-64-v3 function variants schedule loops
dump elementwise x86-64-v3 function
dump attend x86-64-v3 variants schedule
dump dense x86-64-v3 schedule
dump waves x86-64-v3 schedule loops
dump times x86-64-v3 schedule loops
dump lookup_2 sm_75 function variants schedule loops
dump rows sm_80 schedule loops
dump product sm_80 schedule loops
dump shifted sm_75 loops
dump groups sm_90a schedule loops
dump recur x86-64-v3 function variants schedule loops
dump flow x86-64 variants schedule
dump lengths x86-64 variants schedule
dump lengths sm_75 schedule
dump order x86-64 variants schedule loops
dump checkpoint x86-64-v3 function schedule
dump steered x86-64-v3 function variants schedule
dump dense aarch64 schedule
dump times aarch64 loops

cp ../../../include/kiln/*.h stored/kiln
"$build/tests/released/kiln_names" >stored/names.txt
nm -D --defined-only -j "$build/libkiln.so" >stored/libkiln.symbols

"$kiln" build ops.yaml --target x86-64,sm_80 --emit shared -o "$scratch"
cp "$scratch"/ops.{h,manifest.json} stored
nm -D --defined-only -j "$scratch/libops.so" >stored/ops.symbols

"$kiln" bench ops.yaml --op times N=64 --seconds 0.01 --format json -o stored/bench.json
"$kiln" check - --diagnostics json <<<'ops: 1' 2>stored/message.json || (($? == 1))

# The client has an op of its own, whose shape also suits one of the library's.
cc -I stored client.c "$build/libkiln.so" -Wl,-rpath,"$build" -o "$scratch/client"
"$scratch/client" stored/ops.shapes
sed -i 's/kinds_f64 \(.*\) shift=-1/scale_f32 \1/' stored/ops.shapes

# What a search finds varies, so it only writes the entries, and a choice is added to each.
for option in --math=default --math=fast --shapes=stored/ops.shapes; do
  "$kiln" tune ops.yaml --op times N=4096 --target x86-64 --budget 1e-9 "$option" -o stored/ops.tuning
  echo '  group 0 vectors=2' >>stored/ops.tuning
done
