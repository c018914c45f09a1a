#!/usr/bin/env bash
# usage: seeds.sh NAME KILN FOLDER
# Makes a fuzzer's first inputs (FOLDER/seeds), its dictionary (FOLDER/words) and the files that
# inputs may name (FOLDER/files), out of the project's own examples and tests.
set -euo pipefail
root=$(dirname "$(readlink -f "$0")")/../..
kiln=$2 work=$3 seeds=$3/seeds

# Writes each op of the descriptions as a file of its own in a folder.
split_ops() {
  awk -v folder="$1" '
    /^[^ ]/ { close(file); file = "" }
    /^  [a-z_0-9]+:/ { close(file); file = folder "/op" ++count ".yaml"; print "ops:" >file }
    file { print >file }' "${@:2}"
}

# Writes an op around each body on standard input, given a prefix for the files and what they
# include. Every other op has a gradient.
wrap_bodies() {
  local body count=0 gradients=(x '')
  while read -r body; do
    count=$((count + 1))
    cat >"$seeds/$1$count.yaml" <<END
include: [$2]
ops:
  f:
    inputs: {x: "f32[M, N]", v: "f32[N]", n: "i32[N]", ids: "i64[N]", t: "bool[N]", none: "f32[E]"}
    attrs: {two: i64, on: bool, off: bool}
    outputs: [y]
    grad: [${gradients[count % 2]}]
    body: "$body"
END
  done
}

call_each_op() {
  sed -n 's/^  \([a-z_0-9]*\):$/y = \1(x)/p' "$@"
}

# The dictionary is every short string in the C files of these folders.
list_words() {
  (cd "$root" && grep -rhoE '"[][A-Za-z0-9_<>=|:.()*?-]{2,24}"' --include='*.[ch]' "$@") | sort -u
}

write_arrays() {
  cat >"$work/arrays.yaml" <<'END'
ops:
  arrays:
    outputs: [a, b, c, d, e]
    body: |
      a, b, c = f32(1), arange(24).reshape(2, 3, 4), arange(5) > 2
      d, e = zeros((3, 0), i16), ones((2, 2), f64)
END
  "$kiln" run "$work/arrays.yaml" -o "$1" --target interp >/dev/null
}

description_seeds() {
  write_arrays "$work/files"
  cp "$root/examples/nn.yaml" "$work/files"
  split_ops "$seeds" "$root"/{examples,tests/*,frontends/std}/*.yaml
  sed -i 's|[a-z/]*\.npy|b.npy|' "$seeds"/op*.yaml
  sed -n 's/^ *CASE("\([^"]*\)",.*/\1/p' "$root"/tests/language/*.c | wrap_bodies case ''
  call_each_op "$root"/frontends/std/*.yaml | wrap_bodies std std
  call_each_op "$root/examples/nn.yaml" | wrap_bodies call nn.yaml
  list_words frontends ir/numpy ir/types.c >"$work/words"
}

ir_seeds() {
  local file dump
  description_seeds
  for file in "$seeds"/{op,case}*.yaml; do
    "$kiln" opt "$file" -o "${file%.yaml}.kir" 2>/dev/null || true # not every seed is valid
  done
  rm "$seeds"/*.yaml
  for file in "$root"/examples/{nn,image}.yaml "$root/tests/programs/levels.yaml"; do
    "$kiln" build "$file" -o "$work/dumps" --target x86-64-v3,sm_80 --no-cache \
      --dump-ir "$work/dumps" --dump-pass specialize,fuse,plan,sweep
  done
  find "$work/dumps" -name '*.kir' -size -9k | while read -r dump; do
    cp "$dump" "$seeds/$(basename "$(dirname "$dump")")-$(basename "$dump")"
  done
  rm -r "$work/dumps"
  list_words ir >"$work/words"
}

# The tests' kernel files, and a fused kernel for each case of an operator.
mindspore_seeds() {
  cp "$root"/tests/mindspore/kernels/* "$seeds"
  awk -F ' *[|] *' -v folder="$seeds" '
    function tensors(list, letter, with_literals,    all, count, i, parts, json) {
      count = split(list, all, "; ")
      for (i = 1; i <= count; i++) {
        split(all[i], parts, /[][]/)
        if (sub(/^[^=]*=/, ", \"value\": ", all[i]) == 0) all[i] = ""
        if (with_literals || !all[i])
          json = json "{\"tensor_name\": \"" letter i "\", \"data_type\": \"" parts[1] \
            "\", \"shape\": [" parts[2] "]" all[i] "},\n"
      }
      return "[\n" json "]"
    }
    /^[^#]/ {
      sub(/.*:/, "", $1)
      count = split($3, attrs, /[ =]/)
      file = folder "/case" NR ".info"
      print "{\"op_desc\": [{\"name\": \"" $1 "\", \"attr\": [" >file
      for (i = 1; i < count; i += 2) print "{\"name\": \"" attrs[i] "\", \"value\": " attrs[i + 1] "}," >file
      print "], \"input_desc\": " tensors($2, "x", 1) ", \"output_desc\": " tensors($4, "y") "}]," >file
      print "\"input_desc\": " tensors($2, "x") ", \"output_desc\": " tensors($4, "y") "}" >file
      close(file)
    }' "$root/tests/mindspore/operators.txt"
  list_words frontends/mindspore ir/types.h >"$work/words"
}

onnx_seeds() {
  "$work/../tests/fuzz/onnx_seeds" "$root/tests/onnx/operators.txt" "$seeds"
  write_arrays "$work/files"
  list_words frontends/onnx >"$work/words"
}

npy_seeds() {
  write_arrays "$seeds"
  list_words ir/npy.c >"$work/words"
}

checkpoint_seeds() {
  local header='{"a.0.w":{"dtype":"BF16","shape":[2,2],"data_offsets":[0,8]},"__metadata__":{"x":"y"}}'
  printf "\\x$(printf %02x ${#header})\\0\\0\\0\\0\\0\\0\\0%s12345678" "$header" >"$seeds/tensors"
  echo '{"size": 4, "eps": 1e-5, "names": ["a", null, true], "rope": {"type": "\u00e9"}}' >"$seeds/config"
  echo '{"weight_map": {"a.0.w": "a.safetensors"}}' >"$seeds/index"
  list_words frontends/yaml/checkpoints.c >"$work/words"
}

tuning_seeds() {
  cp "$root"/tests/released/1/stored/*.tuning "$seeds"
  list_words driver/tuning ir/schedule/choices.h >"$work/words"
}

shapes_seeds() {
  cp "$root"/tests/released/1/stored/*.shapes "$seeds"
  list_words driver/jit >"$work/words"
}

response_seeds() {
  printf '%s\n' "build 'a b.yaml' -o \"c \\\" d\"" '@words -- @x' >"$seeds/words"
  echo '"@words"' >"$work/words"
}

cache_seeds() {
  KILN_CACHE_DIR=$work/cache "$kiln" build "$root/examples/nn.yaml" --target x86-64 -o "$work/files"
  find "$work/cache" -type f -size -9k -exec cp {} "$seeds" ';'
  list_words driver/cache >"$work/words"
}

rm -rf "$seeds"
mkdir -p "$seeds" "$work"/{corpus,files}
"$1_seeds"
