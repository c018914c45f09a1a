// Windows and Fourier transforms.
#include "frontends/onnx/site.h"
#include "ir/numpy/complex.h"
#include "ir/numpy/elementwise.h"

#define SIDE_BY_SIDE "T(stack((spectrum.real, spectrum.imag), -1))"

static void let_size(Site *site, const char *name, const char *formula) {
  site_let(site, name, value_of_index(builder_extent(site->builder, site_size(site, formula))));
}

static Object with_output_type(Site *site) {
  return site_result(site, value_cast(site->builder, site_formula(site).value,
                                      site_type(site, "output_datatype")));
}

static Object import_window(Site *site) {
  let_size(site, "size", "size");
  site_run(site, "x = 2 * pi * f64(arange(size)) / (size if periodic else size - 1)");
  return with_output_type(site);
}

static Object import_mel(Site *site) {
  let_size(site, "bins", "num_mel_bins");
  let_size(site, "length", "dft_length");
  return with_output_type(site);
}

// Turns `signal`, whose last axis has the parts of each number, into those numbers.
static void join_parts(Site *site) {
  int64_t parts = site_integer(site, "signal.shape[-1]");
  if (parts != 1 && parts != 2)
    site_refuse(site, "the last axis must have 1 element for real numbers, or 2 for complex ones");
  site_require(site, "length > 0", "the transform has a length");
  Value real = site_value(site, "signal[..., 0]");
  site_let(site, "signal",
           parts == 1 ? real
                      : value_complex(site->builder, real, site_value(site, "signal[..., 1]")));
}

// The forward transform of `signal` along `axis`, as `spectrum`.
static void transform(Site *site) {
  bool is_halved = site_holds(site, "onesided != 0");
  if (is_halved && !value_is_complex(site_value(site, "signal"))) {
    site_run(site, "spectrum = np.fft.rfft(signal, length, axis)");
    return;
  }
  site_run(site, "spectrum = np.fft.fft(signal, length, axis)");
  if (is_halved)
    site_run(site, "spectrum = take(spectrum, arange(length // 2 + 1), axis)");
}

static Object import_transform(Site *site) {
  site_require_rank(site, "input", 2, MAX_RANK);
  int rank = site_shape(site, "input").count;
  int axis = site_has(site, "axis") ? site_axis(site, "axis", rank) : rank - 2;
  if (axis == rank - 1)
    site_refuse(site, "'axis' cannot be the last, which has the parts of each number");
  site_let_integer(site, "axis", axis);
  site_run(site, "signal = input; n = signal.shape[axis]\n"
                 "mirrors = inverse != 0 and onesided != 0");
  let_size(site, "length", "(2 * n - 2 if mirrors else n) if dft_length is None else dft_length");
  join_parts(site);
  if (site_holds(site, "mirrors"))
    return site_evaluate(site, "T(np.fft.irfft(signal, length, axis)[..., None])");
  if (site_holds(site, "inverse != 0"))
    site_run(site, "spectrum = np.fft.ifft(signal, length, axis)");
  else
    transform(site);
  return site_evaluate(site, SIDE_BY_SIDE);
}

static Object import_short_time(Site *site) {
  site_require_rank(site, "signal", 3, 3);
  site_require_rank(site, "window", 1, 1);
  if (!site_has(site, "window") && !site_has(site, "frame_length"))
    site_refuse(site, "it needs 'window' or 'frame_length'");
  let_size(site, "length", "window.shape[0] if frame_length is None else frame_length");
  let_size(site, "step", "frame_step");
  site_require(site, "step > 0", "'frame_step' is positive");
  let_size(site, "frames", "(signal.shape[1] - length) // step + 1");
  join_parts(site);
  site_run(site, "signal = signal[:, arange(frames)[:, None] * step + arange(length)]; axis = 2\n"
                 "signal = signal if window is None else signal * window");
  transform(site);
  return site_evaluate(site, SIDE_BY_SIDE);
}

#define WINDOW(name, formula)                                                                      \
  {name, 17, "size:index", "output_datatype=1 periodic=1", import_window, formula}

// clang-format off
const Operator onnx_signals[] = {
  WINDOW("HannWindow", "0.5 - 0.5 * cos(x)"),
  WINDOW("HammingWindow", "25 / 46 - 21 / 46 * cos(x)"),
  {"HammingWindow", 29, "size:index", "alpha=0.54 beta=0.46 output_datatype=1 periodic=1",
   import_window, "alpha - beta * cos(x)"},
  WINDOW("BlackmanWindow", "0.42 - 0.5 * cos(x) + 0.08 * cos(2 * x)"),
  {"DFT", 17, "input:float dft_length:index?", "axis=1 inverse=0 onesided=0",
   .import = import_transform},
  {"DFT", 20, "input:float dft_length:index? axis:index?", "inverse=0 onesided=0",
   .import = import_transform},
  {"STFT", 17, "signal:float frame_step:index window? frame_length:index?", "onesided=1",
   .import = import_short_time},
  {"MelWeightMatrix", 17,
   "num_mel_bins:index dft_length:index sample_rate:index lower_edge:float upper_edge",
   "output_datatype=1", import_mel,
   "_mel_weights"},
  {0},
};
// clang-format on
