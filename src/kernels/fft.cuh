/* Small forward transforms in registers. */
#pragma once

__device__ __forceinline__ float2 multiply(float2 a, float2 b) {
  return {fmaf(a.x, b.x, -a.y * b.y), fmaf(a.x, b.y, a.y * b.x)};
}

/* exp(-2 pi i k / n), correctly rounded. It is slow, and meant for tables. */
__device__ inline float2 root_of_unity(long long k, long long n) {
  double sine, cosine;
  sincospi(-2.0 * double(k % n) / double(n), &sine, &cosine);
  return {float(cosine), float(sine)};
}

/* a + w b and a - w b, where w = exp(-2 pi i k / 16) and k < 8 is a constant. */
__device__ __forceinline__ void butterfly(float2 &a, float2 &b, int k) {
  constexpr float COSINE[] = {1, 0.92387953251f, 0.70710678119f, 0.38268343237f};
  constexpr float TANGENT[] = {0, 0.41421356237f, 1, 2.41421356237f};
  if (k >= 4) b = {b.y, -b.x};
  float c = COSINE[k % 4], t = TANGENT[k % 4];
  if (k % 4) b = {fmaf(t, b.y, b.x), fmaf(-t, b.x, b.y)}; /* w b / c: six operations in all */
  float2 sum = {fmaf(c, b.x, a.x), fmaf(c, b.y, a.y)};
  b = {fmaf(-c, b.x, a.x), fmaf(-c, b.y, a.y)};
  a = sum;
}

/* N is a power of two up to 16. Input and output are in natural order. */
template <int N> __device__ __forceinline__ void small_fft(float2 (&x)[N]) {
  if constexpr (N > 1) {
    float2 even[N / 2], odd[N / 2];
#pragma unroll
    for (int n = 0; n < N / 2; n++) even[n] = x[2 * n], odd[n] = x[2 * n + 1];
    small_fft(even);
    small_fft(odd);
#pragma unroll
    for (int k = 0; k < N / 2; k++) {
      butterfly(even[k], odd[k], k * 16 / N);
      x[k] = even[k], x[k + N / 2] = odd[k];
    }
  }
}
