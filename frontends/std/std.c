// The build embeds each description in this folder. An op whose name starts with `_` is private.
// The `doc` of any other ends with an example, and is its entry in docs/std.md, which
// tests/reference makes.
#include "frontends/std/std.h"

extern const MemoryFile embedded_std_activations, embedded_std_layers, embedded_std_linalg,
    embedded_std_losses, embedded_std_norms, embedded_std_onnx_images, embedded_std_onnx_sequences,
    embedded_std_onnx_tensors, embedded_std_optimizers, embedded_std_quantization,
    embedded_std_random, embedded_std_recurrent, embedded_std_selection, embedded_std_signals,
    embedded_std_windows;

const MemoryFile *const standard_files[] = {
    &embedded_std_activations,    &embedded_std_layers,
    &embedded_std_linalg,         &embedded_std_losses,
    &embedded_std_norms,          &embedded_std_onnx_images,
    &embedded_std_onnx_sequences, &embedded_std_onnx_tensors,
    &embedded_std_optimizers,     &embedded_std_quantization,
    &embedded_std_random,         &embedded_std_recurrent,
    &embedded_std_selection,      &embedded_std_signals,
    &embedded_std_windows,        NULL};
