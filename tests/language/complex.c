// Complex numbers, and the functions of np.fft. A complex result is shown as its floats.
#include "tests/language/cases.h"
#include "tests/language/topics.h"
#include "tests/support/harness.h"

#define Z "z: complex64[N] = 1 2 3 -4 0 0.5"

void complex_arithmetic_follows_numpy(void) {
  static const Case cases[] = {
      CASE("y = (1 + 2j) * (3 - 1J) / 2j", "f32[2] 2.5 -2.5"),
      CASE("y = -z * z + v - 1j", "f32[3, 2] 13 -5 27 23 30.25 -1", Z),
      CASE("y = 25 / z", "f32[3, 2] 5 -10 3 4 0 -50", Z),
      CASE("y = z * 1e30 / (z * 1e30j) + 1", "f32[3, 2] 1 -1 1 -1 1 -1", Z),
      CASE("y = z ** 3 + z ** 0", "f32[3, 2] -10 -2 -116 -44 1 -0.125", Z),
      CASE("y = stack([1j ** 1j, 0j ** 0.5, 0j ** 0j])", "f32[3, 2] 0.20788 0 0 0 1 0"),
      CASE("y = stack([abs(z), angle(z), z.real, imag(z.conj())])[:, 1]", "f32[4] 5 -0.927295 3 4",
           Z),
      CASE("y = sqrt(stack([-4 + 0j, conj(-4 + 0j), 3 - 4j, 0j]))", "f32[4, 2] 0 2 0 -2 2 -1 0 0"),
      CASE("y = stack([exp(z[0]), log(z[1]), exp(1000 + 0 * z[0])])",
           "f32[3, 2] -1.1312 2.47173 1.60944 -0.927295 inf 0", Z),
      CASE("y = sin(z[0]) + cos(z[0])", "f32[2] 5.1985 -1.0923", Z),
      CASE("y = stack([z == 0.5j, z != z.real, bool(z - 0.5j), isnan(z + 1j * nan)])",
           "bool[4, 3] 0 0 1 1 1 1 1 1 0 1 1 1", Z),
      CASE("y = f64(1) * exp(2j * pi * arange(N) / N)[1]", "f64[2] -0.5 0.866025403784"),
      CASE("y = f16(v) * 1j + n", "f32[3, 2] -7 10 0 20 5 30"),
      CASE("y = complex128(n[0]) + zeros((), 'complex64')", "f64[2] -7 0"),
      CASE("y = where(t, z, v)", "f32[3, 2] 1 2 20 0 0 0.5", Z),
      CASE("if off: y = 1 + 2j\nelse: y = 1 + 3j", "f32[2] 1 3"),
      CASE("y = 1\nfor i in range(N): y = y * z[i]", "f32[2] -1 5.5", Z),
      CASE("y = stack([sum(z), mean(z * 3), prod(z), var(z * 3)])",
           "f32[4, 2] 4 -1.5 4 -1.5 -1 5.5 72.5 0", Z),
      CASE("y = stack([cumsum(z), cumprod(z)])", "f32[2, 3, 2] 1 2 4 -2 4 -1.5 1 2 11 2 -1 5.5", Z),
      CASE("y = x @ z + einsum('i,i', z, z.conj())", "f32[2, 2] 37.25 -4.5 49.25 -9", Z),
  };
  check_cases(cases, COUNT_OF(cases));
}

void complex_tensors_move_and_store(void) {
  static const Case cases[] = {
      CASE("y = concatenate([z[ids], v[:1]])", "f32[4, 2] 3 -4 0 0.5 1 2 10 0", Z),
      CASE("y = pad(z[::-2], (0, 1), constant_values=7j)", "f32[3, 2] 0 0.5 1 2 0 7", Z),
      CASE("y = sum(z[t])", "f32[2] 1 2.5", Z),
      CASE("y[i] = sum(z[k] * z[k] * x[i, k] for k in range(N) if t[k])",
           "f32[2, 2] -3.75 4 -13.5 16", Z),
      CASE("y = copy(z); y[0] = 9; y[1:] *= 2j", "f32[3, 2] 9 0 8 6 -1 0", Z),
      CASE("y: complex64[M]\ny[i % 2] += z[i]", "f32[2, 2] 1 2.5 3 -4", Z),
      CASE("y[i] = z[i] + (1j * y[i - 1] if i > 0 else 0)", "f32[3, 2] 1 2 1 -3 3 1.5", Z),
      CASE("z[ids[i]] = 1j * i", "f32[3, 2] 0 2 0 0 0 1", "inouts " Z),
      CASE("y = v", "f64[3, 2] 10 0 20 0 30 0", "outputs y: complex128[N]"),
      CASE("y = v if z is None else z", "f32[3, 2] 10 0 20 0 30 0", "z: complex64[N]?"),
      CASE("y[complex64] = v[complex64] * complex128", "f32[3] 20 40 60",
           "complex128 = 2; w: f32[complex128] = 0 0"),
  };
  check_cases(cases, COUNT_OF(cases));
}

#define ROUNDED(formula) "y = " formula "\ny = round(y.real, 3) + 1j * (round(y.imag, 3) + 0) + 0"
#define A "a: f64[2, 4] = 1 2 0 -1 3 0 0 1"

void fourier_functions_follow_numpy(void) {
  static const Case cases[] = {
      CASE("y = np.fft.fft(a[0])", "f64[4, 2] 2 0 1 -3 0 0 1 3", A),
      CASE("y = fft(a, axis=0, n=1) + a[1:]", "f64[1, 4, 2] 4 0 2 0 0 0 0 0", A),
      CASE("y = np.fft.ifft(a[0], norm='ortho')", "f64[4, 2] 1 0 0.5 1.5 0 0 0.5 -1.5", A),
      CASE(ROUNDED("np.fft.rfft(a[0], 5, norm='forward')"),
           "f64[3, 2] 0.4 0 0.485 -0.498 -0.185 -0.045", A),
      CASE("y = np.fft.irfft(a[0, :3] + 5j)", "f64[4] 1.25 -2.25 -0.75 2.75", A),
      CASE(ROUNDED("np.fft.rfft2(a)"), "f64[2, 3, 2] 6 0 4 -2 2 0 -2 0 -2 -4 -2 0", A),
      CASE("y = round(np.fft.irfftn(np.fft.rfftn(a, (3, 3)), (3, 3)), 9) + 0",
           "f64[3, 3] 1 2 0 3 0 0 0 0 0", A),
      CASE("y = round(np.fft.ifft2(np.fft.fft2(a, axes=(1, 0))).real, 9) + 0",
           "f64[2, 4] 1 2 0 -1 3 0 0 1", A),
      CASE("y = rint(np.fft.irfft(np.fft.rfft(x) * np.fft.rfft(n), N))",
           "f32[2, 3] 3 1 -16 -3 -5 -22"),
      CASE("y = np.fft.fft(none)", FAILED_CHECK),
      CASE("y = np.fft.fftshift(x)", "f32[2, 3] 6 4 5 3 1 2"),
      CASE("y = np.fft.ifftshift(x, 1)", "f32[2, 3] 2 3 1 5 6 4"),
      CASE("y = np.fft.fftfreq(N + 1, 0.5)", "f32[4] 0 0.5 -1 -0.5"),
      CASE("y = np.fft.rfftfreq(N + 2)", "f32[3] 0 0.2 0.4"),
  };
  check_cases(cases, COUNT_OF(cases));
}
