/* How each sample type becomes real products for wgmma.
 *
 * With a row a + ib and a column c + id, the visibility is (ac + bd) + i (bc - ad). `rows` turns a
 * word of row samples into TERMS words, in registers. Term k multiplies plane k / 2 of the columns,
 * and adds to the real part if k is even. Types with no PLANES multiply the columns as they are
 * stored; for the others, `columns` turns a word into a word of each plane. */
#pragma once
#include "correlator/cuda/stage.cuh"
#include "kernels/half.cuh"

template <class SumType, int PLANE_COUNT> struct OperandTraits {
  using Sum = SumType;
  static constexpr int PLANES = PLANE_COUNT, TERMS = PLANES ? 4 : 2;
  static constexpr bool OWES_COLUMN_SUMS = false;
  static __device__ Sum unscaled(Sum sum) { return sum; }
};

/* -128 has no negative, so the second term is (b, ~a), where ~a = -a - 1. That leaves the imaginary
 * part short by the sum of d, which is the same for a whole column. */
struct Int8 : OperandTraits<int, 0> {
  static constexpr bool OWES_COLUMN_SUMS = true;
  static __device__ void rows(u32 word, u32 (&terms)[2]) {
    terms[0] = word;
    terms[1] = __byte_perm(word ^ 0x00ff00ff, 0, 0x2301);
  }
};

struct Half : OperandTraits<float, 0> {
  static __device__ u32 rotated(u32 sample) { return __byte_perm(sample ^ 0x8000, 0, 0x1032); }
  static __device__ void rows(u32 word, u32 (&terms)[2]) {
    terms[0] = word;
    terms[1] = rotated(word);
  }
};

/* wgmma's own fp8 sums lose 7% of the power in 3,072 samples, so fp8 is widened to fp16. The planes
 * are the even and the odd times. */
struct Float8 : OperandTraits<float, 2> {
  static __device__ void columns(u32 word, u32 (&planes)[2]) {
    planes[0] = fp8_as_halves<OPERAND_CODING == CODING_E5M2>(word);
    planes[1] = fp8_as_halves<OPERAND_CODING == CODING_E5M2>(word >> 16);
  }
  static __device__ void rows(u32 word, u32 (&terms)[4]) {
    u32 samples[2];
    columns(word, samples);
#pragma unroll
    for (int k = 0; k < 4; k++) terms[k] = k % 2 ? Half::rotated(samples[k / 2]) : samples[k / 2];
  }
};

/* Nibbles as bytes of 16 times their value, and as bytes of their value plus 8. */
__device__ __forceinline__ u32 low_times_16(u32 word) {
  return (word << 4 ^ ZERO_SAMPLES) & 0xf0f0f0f0;
}
__device__ __forceinline__ u32 high_times_16(u32 word) {
  return (word ^ ZERO_SAMPLES) & 0xf0f0f0f0;
}
__device__ __forceinline__ u32 low_plus_8(u32 word) {
  return (word ^ ZERO_SAMPLES ^ 0x08080808) & 0x0f0f0f0f;
}

/* Hopper only emulates 4-bit products, so the planes are bytes: 16 c and 16 d. */
struct Int4 : OperandTraits<int, 2> {
  static __device__ void columns(u32 word, u32 (&planes)[2]) {
    planes[0] = low_times_16(word);
    planes[1] = high_times_16(word);
  }
  /* Arithmetic on four bytes at once, round 0x80 so that nothing carries. */
  static __device__ void rows(u32 word, u32 (&terms)[4]) {
    u32 a = low_plus_8(word), b = low_plus_8(word >> 4);
    terms[0] = (a + 0x78787878) ^ 0x80808080;
    terms[1] = terms[2] = (b + 0x78787878) ^ 0x80808080;
    terms[3] = (0x88888888 - a) ^ 0x80808080;
  }
  static __device__ int unscaled(int sum) { return sum >> 4; }
};
