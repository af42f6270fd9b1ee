"""Times the problem of `ryle bench search-4096` as a matrix product on tensor cores, with CuPy.

In the Fourier domain a delay is a phase. With DM number 32 a + b, each bin is the product
out[a][b] = sum over channels c of (A[a][c] X[c]) B[c][b], whose phases are made in registers.
The sums wrap round in time, so this leaves out the overlap that a stream would need.
"""

import cupy  # type: ignore[import-not-found]
import numpy as np
from beside import median_ms

CHANNELS, TIMES, DMS, DM_STEP, SECONDS = 4096, 2**18, 1024, 0.1, 64e-6
BINS = TIMES // 2 + 1

SOURCE = r"""
__device__ float2 turn(float turns) {
  float2 z;
  __sincosf(6.2831853f * turns, &z.y, &z.x);
  return z;
}
__device__ float2 times(float2 a, float2 b) {
  return make_float2(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}
__device__ unsigned halves(float2 z) {
  unsigned word;
  asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(word) : "f"(z.x), "f"(z.y));
  return word;
}
__device__ void mma(float (&d)[4], const unsigned *a0, const unsigned *a1,
                    unsigned b0, unsigned b1) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"
      " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
      : "r"(a0[0]), "r"(a0[1]), "r"(a1[0]), "r"(a1[1]), "r"(b0), "r"(b1));
}
/* A warp has one bin, and takes eight channels at a time. */
extern "C" __global__ __launch_bounds__(256, 2) void product(
    const float2 *spectra, const float *steps, float2 *out, int channels, int bins) {
  int bin = blockIdx.x * 8 + threadIdx.x / 32, g = threadIdx.x % 32 / 4, q = threadIdx.x % 4;
  if (bin >= bins) return;
  float real[2][4][4] = {}, imag[2][4][4] = {};
#pragma unroll 2
  for (int first = q; first < channels; first += 8) {
    unsigned a[2][4], b[2][4];
    for (int k = 0; k < 2; k++) {
      float turns = steps[first + 4 * k] * bin;
      float2 coarse = times(spectra[(long long)(first + 4 * k) * bins + bin], turn(32 * g * turns));
      float2 fine = turn(g * turns), coarse_step = turn(256 * turns), fine_step = turn(8 * turns);
      for (int i = 0; i < 4; i++) {
        a[k][i] = halves(coarse);
        b[k][i] = halves(fine);
        coarse = times(coarse, coarse_step);
        fine = times(fine, fine_step);
      }
    }
    for (int m = 0; m < 2; m++)
      for (int n = 0; n < 4; n++) {
        mma(real[m][n], a[0] + 2 * m, a[1] + 2 * m, b[0][n] ^ 1u << 31, b[1][n] ^ 1u << 31);
        mma(imag[m][n], a[0] + 2 * m, a[1] + 2 * m, __byte_perm(b[0][n], 0, 0x1032),
            __byte_perm(b[1][n], 0, 0x1032));
      }
  }
  for (int m = 0; m < 2; m++)
    for (int n = 0; n < 4; n++)
      for (int i = 0; i < 4; i++) {
        long long dm = 32 * (16 * m + 8 * (i / 2) + g) + 8 * n + 2 * q + i % 2;
        out[dm * bins + bin] = make_float2(real[m][n][i], imag[m][n][i]);
      }
}
"""


def main() -> None:
    megahertz = 1581 - 400 / CHANNELS * np.arange(CHANNELS)
    turns = DM_STEP * (megahertz**-2 - megahertz[0] ** -2) / 2.41e-4 / SECONDS / TIMES
    steps = cupy.asarray(turns, dtype="f4")
    samples = cupy.random.default_rng(1).standard_normal((CHANNELS, TIMES), dtype="f4")
    spectra = cupy.fft.rfft(samples)
    out = cupy.empty((DMS, BINS), "c8")
    kernel = cupy.RawKernel(SOURCE, "product")
    arguments = (spectra, steps, out, np.int32(CHANNELS), np.int32(BINS))
    product = median_ms(lambda: kernel((BINS // 8 + 1,), (256,), arguments))

    phases = np.exp(2j * np.pi * 77777 * np.outer(np.arange(DMS), turns))
    wanted = phases @ spectra[:, 77777].get()
    error = np.linalg.norm(out[:, 77777].get() - wanted) / np.linalg.norm(wanted)
    ffts = median_ms(lambda: cupy.fft.rfft(samples))
    ffts += median_ms(lambda: cupy.fft.irfft(out, norm="forward"))
    rate = CHANNELS * TIMES * DMS / (product + ffts) / 1e9
    print(f"product {product:.2f} ms, FFTs {ffts:.2f} ms, {rate:.1f} Tadd/s, error {error:.1e}")


if __name__ == "__main__":
    main()
