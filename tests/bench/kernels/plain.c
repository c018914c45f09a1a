// Plain C for the ops of ops.yaml: loops and OpenMP pragmas, no intrinsics. natural.py builds it.
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#define R restrict
#define FOR(i, n) for (long i = 0; i < (n); i++)
#define PARALLEL _Pragma("omp parallel for")
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CLAMP(v, lo, hi) MIN(MAX(v, lo), hi)
typedef uint8_t u8;
typedef uint16_t bf16;
static inline float widen(bf16 h) {
  uint32_t u = (uint32_t)h << 16;
  float f;
  memcpy(&f, &u, 4);
  return f;
}
static inline bf16 narrow(float f) {
  uint32_t u;
  memcpy(&u, &f, 4);
  return (u + 0x7fff + (u >> 16 & 1)) >> 16;
}

void paged_attention(const float *R q, bf16 *R kc, bf16 *R vc, const int *R table, const int *R len,
                     float *R o, long B, long H, long G, long D, long P) {
#pragma omp parallel for collapse(2) schedule(dynamic)
  FOR(b, B) FOR(h, H) {
    long n = len[b];
    float s[G][n], *out = o + (b * H + h) * G * D;
    FOR(t, n) {
      bf16 *k = kc + ((table[b * P + t / 16] * H + h) * 16 + t % 16) * D;
      FOR(g, G) {
        float a = 0;
        FOR(d, D) a += q[((b * H + h) * G + g) * D + d] * widen(k[d]);
        s[g][t] = a / sqrtf(D);
      }
    }
    FOR(g, G) {
      float m = s[g][0], z = 0;
      FOR(t, n) m = MAX(m, s[g][t]);
      FOR(t, n) z += s[g][t] = expf(s[g][t] - m);
      FOR(t, n) s[g][t] /= z;
    }
    FOR(i, G * D) out[i] = 0;
    FOR(t, n) {
      bf16 *v = vc + ((table[b * P + t / 16] * H + h) * 16 + t % 16) * D;
      FOR(g, G) FOR(d, D) out[g * D + d] += s[g][t] * widen(v[d]);
    }
  }
}
void kv_append(float *R k, float *R v, const int *R slot, bf16 *R kc, bf16 *R vc, long B, long H,
               long D) {
  FOR(b, B) FOR(h, H) {
    long to = ((slot[b] / 16 * H + h) * 16 + slot[b] % 16) * D, from = (b * H + h) * D;
    FOR(d, D) kc[to + d] = narrow(k[from + d]), vc[to + d] = narrow(v[from + d]);
  }
}
void rope(float *R x, const int *R pos, float *R y, long T, long H, long n) {
  float f[n];
  FOR(i, n) f[i] = powf(10000, -(float)i / n);
  PARALLEL FOR(t, T) {
    float c[n], s[n];
    FOR(i, n) c[i] = cosf(pos[t] * f[i]);
    FOR(i, n) s[i] = sinf(pos[t] * f[i]);
    FOR(h, H) {
      float *R a = x + (t * H + h) * 2 * n, *R o = y + (t * H + h) * 2 * n;
      FOR(i, n) o[i] = a[i] * c[i] - a[n + i] * s[i], o[n + i] = a[n + i] * c[i] + a[i] * s[i];
    }
  }
}
void int4_matvec(const float *R x, const u8 *R w, const _Float16 *R scales, float *R y, long N,
                 long G) {
  float even[G * 64], odd[G * 64];
  FOR(k, G * 64) even[k] = x[2 * k], odd[k] = x[2 * k + 1];
  PARALLEL FOR(n, N) {
    float total = 0;
    FOR(g, G) {
      float s = 0;
#pragma omp simd reduction(+ : s)
      FOR(k, 64) {
        int b = w[(n * G + g) * 64 + k];
        // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): G is positive
        s += even[g * 64 + k] * ((b & 15) - 8) + odd[g * 64 + k] * ((b >> 4) - 8);
      }
      total += s * (float)scales[n * G + g];
    }
    y[n] = total;
  }
}
void int8_matmul(const u8 *R a, const int8_t *R w, const float *R scale, float *R y, long M, long N,
                 long K) {
  PARALLEL FOR(n, N) FOR(m, M) {
    int s = 0;
    FOR(k, K) s += a[m * K + k] * w[n * K + k];
    y[m * N + n] = s * scale[n];
  }
}
void top_k(const float *R x, float *R values, int64_t *R ids, long B, long V) {
  PARALLEL FOR(b, B) {
    float *v = values + b * 50;
    int64_t *id = ids + b * 50;
    FOR(j, 50) v[j] = -3e38f;
    FOR(i, V) if (x[b * V + i] > v[49]) {
      long j = 49;
      for (; j > 0 && v[j - 1] < x[b * V + i]; j--)
        v[j] = v[j - 1], id[j] = id[j - 1];
      v[j] = x[b * V + i], id[j] = i;
    }
  }
}
void top_p(float *R x, const float *R u, int64_t *R token, float *R p, long B, long V) {
  PARALLEL FOR(b, B) {
    float *R r = x + b * V, *R e = p + b * V, m = r[0], z = 0, lo = 0, kept = 0;
    FOR(i, V) m = MAX(m, r[i]);
    FOR(i, V) z += e[i] = expf(r[i] - m);
    FOR(i, V) e[i] /= z;
    for (int s = 1; s < 32; s++) {
      float mid = lo + ldexpf(1, -s), mass = 0;
      FOR(i, V) mass += e[i] >= mid ? e[i] : 0;
      if (mass >= 0.9f)
        lo = mid, kept = mass;
    }
    long i = 0;
    for (float c = 0; i < V - 1; i++)
      if (e[i] >= lo && (c += e[i]) > u[b] * kept)
        break;
    token[b] = i;
  }
}
void selective_scan(float *R u, float *R dt, const float *R a, const float *R b, const float *R c,
                    float *R y, long L, long D) {
  PARALLEL for (long d0 = 0; d0 < D; d0 += 64) { // D is a multiple of 64
    float h[16][64] = {0}, at[16][64];
    FOR(n, 16) FOR(d, 64) at[n][d] = a[(d0 + d) * 16 + n];
    FOR(t, L) {
      float s[64] = {0}, *R step = dt + t * D + d0, *R in = u + t * D + d0;
      FOR(n, 16) FOR(d, 64) {
        h[n][d] = expf(step[d] * at[n][d]) * h[n][d] + step[d] * in[d] * b[t * 16 + n];
        s[d] += h[n][d] * c[t * 16 + n];
      }
      FOR(d, 64) y[t * D + d0 + d] = s[d];
    }
  }
}
void cross_entropy_row(float *R x, const int64_t *R target, float *R loss, long V) {
  float m = x[0], z = 0;
#pragma omp parallel for reduction(max : m)
  FOR(i, V) m = MAX(m, x[i]);
#pragma omp parallel for reduction(+ : z)
  FOR(i, V) z += expf(x[i] - m);
  *loss = m + logf(z) - x[*target];
}
void gaussian_blur(float *R in, const float *R taps, float *R out, long H, long W) {
  PARALLEL FOR(y, H) {
    float row[W + 6], *p[7];
    FOR(k, 7) p[k] = in + CLAMP(y + k - 3, 0, H - 1) * W;
    FOR(x, W) {
      float s = 0;
      FOR(k, 7) s += taps[k] * p[k][x];
      row[x + 3] = s;
    }
    FOR(k, 3) row[k] = row[3], row[W + 3 + k] = row[W + 2];
    FOR(x, W) {
      float s = 0;
      FOR(k, 7) s += taps[k] * row[x + k];
      out[y * W + x] = s;
    }
  }
}
void harris(float *R g, float *R out, long H, long W) {
  PARALLEL for (long y0 = 0; y0 < H; y0 += 32) {
    float ix[3][W + 2], iy[3][W + 2];
    for (long y = y0; y < MIN(y0 + 32, H) + 2; y++) {
      float *a = g + y * (W + 4), *b = a + W + 4, *c = b + W + 4, *R px = ix[y % 3],
            *R py = iy[y % 3];
      FOR(x, W + 2) px[x] = (a[x + 2] - a[x] + 2 * (b[x + 2] - b[x]) + c[x + 2] - c[x]) / 8;
      FOR(x, W + 2) py[x] = (c[x] - a[x] + 2 * (c[x + 1] - a[x + 1]) + c[x + 2] - a[x + 2]) / 8;
      if (y >= y0 + 2)
        FOR(x, W) {
          float xx = 0, yy = 0, xy = 0;
          FOR(i, 3) FOR(j, 3) {
            float p = ix[i][x + j], q = iy[i][x + j];
            xx += p * p, yy += q * q, xy += p * q;
          }
          out[(y - 2) * W + x] = xx * yy - xy * xy - 0.04f * (xx + yy) * (xx + yy);
        }
    }
  }
}
void resize_bilinear(const u8 *R in, u8 *R out, long H, long W, long OH, long OW) {
  int x0[OW], x1[OW];
  float wx[OW];
  FOR(x, OW) {
    float f = CLAMP((x + 0.5f) * W / OW - 0.5f, 0, W - 1);
    x0[x] = f, x1[x] = MIN(x0[x] + 1, W - 1), wx[x] = f - x0[x];
  }
  PARALLEL FOR(y, OH) {
    float f = CLAMP((y + 0.5f) * H / OH - 0.5f, 0, H - 1), row[3 * W];
    long y0 = f, y1 = MIN(y0 + 1, H - 1);
    f -= y0;
    FOR(x, 3 * W) row[x] = in[y0 * 3 * W + x] * (1 - f) + in[y1 * 3 * W + x] * f;
    FOR(x, OW)
    FOR(c, 3)
    out[(y * OW + x) * 3 + c] =
        // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is never negative
        row[3 * x0[x] + c] * (1 - wx[x]) + row[3 * x1[x] + c] * wx[x] + 0.5f;
  }
}
void equalize(const u8 *R in, u8 *R out, long N) {
  int hist[256] = {0};
  u8 lut[256];
  long c = 0;
#pragma omp parallel for reduction(+ : hist)
  FOR(i, N) hist[in[i]]++;
  FOR(i, 256) lut[i] = (c += hist[i]) * 255 / N;
  PARALLEL FOR(i, N) out[i] = lut[in[i]];
}
void integral_image(const u8 *R in, uint32_t *R out, long H, long W) {
  FOR(y, H) {
    uint32_t s = 0;
    FOR(x, W) s += in[y * W + x], out[y * W + x] = s + (y ? out[(y - 1) * W + x] : 0);
  }
}
void fir(const float *R x, const float *R taps, float *R y, long N,
         long K) { // N - K + 1 is a multiple of 64
  PARALLEL for (long i = 0; i < N - K + 1; i += 64) {
    float s[64] = {0};
    FOR(k, K) FOR(j, 64) s[j] += taps[k] * x[i + j + K - 1 - k];
    FOR(j, 64) y[i + j] = s[j];
  }
}
void heat3d(float *u, float *v, float *spare, long Z, long Y, long X, long steps) {
  FOR(s, steps) {
    float *to = (steps - s) % 2 ? v : spare;
    PARALLEL FOR(z, Z) FOR(y, Y) {
      float *R p = u + (z * Y + y) * X, *R o = to + (z * Y + y) * X;
      if (!z || !y || z == Z - 1 || y == Y - 1) {
        memcpy(o, p, 4 * X);
        continue;
      }
      o[0] = p[0], o[X - 1] = p[X - 1];
      for (long x = 1; x < X - 1; x++)
        o[x] = 0.4f * p[x] +
               0.1f * (p[x - 1] + p[x + 1] + p[x - X] + p[x + X] + p[x - X * Y] + p[x + X * Y]);
    }
    u = to;
  }
}
void spmv(const int *R at, const int *R col, const float *R data, const float *R x, float *R y,
          long rows) {
  PARALLEL FOR(r, rows) {
    float s = 0;
    for (int k = at[r]; k < at[r + 1]; k++)
      s += data[k] * x[col[k]];
    y[r] = s;
  }
}
void cholesky(float *R as, float *R ls, long B, long N) {
  PARALLEL FOR(b, B) {
    float *a = as + b * N * N, *l = ls + b * N * N;
    memset(l, 0, 4 * N * N);
    FOR(j, N) for (long i = j; i < N; i++) {
      float s = a[i * N + j];
      FOR(k, j) s -= l[i * N + k] * l[j * N + k];
      l[i * N + j] = i == j ? sqrtf(s) : s / l[j * N + j];
    }
  }
}
void kmeans_step(const float *R x, const float *R c, int64_t *R labels, float *R updated, long N,
                 long D, long K) {
  float ct[D][K], counts[K];
  FOR(k, K) {
    counts[k] = 0;
    FOR(d, D) ct[d][k] = c[k * D + d], updated[k * D + d] = 0;
  }
  PARALLEL FOR(n, N) {
    float s[K];
    long best = 0;
    FOR(k, K) s[k] = 0;
    FOR(d, D) FOR(k, K) {
      float t = x[n * D + d] - ct[d][k];
      s[k] += t * t;
    }
    FOR(k, K) if (s[k] < s[best]) best = k;
    labels[n] = best;
  }
  FOR(n, N) {
    counts[labels[n]]++;
    FOR(d, D) updated[labels[n] * D + d] += x[n * D + d];
  }
  FOR(k, K) FOR(d, D) updated[k * D + d] /= MAX(counts[k], 1);
}
