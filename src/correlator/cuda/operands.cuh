/* How each sample type becomes real products for the tensor cores.
 *
 * The product of a + ib with the conjugate of c + id is (a, b) . (c, d) + i (b, -a) . (c, d).
 * `planes` turns WORDS words of c + id into a word of each plane. `terms` turns as many of a + ib
 * into two words for each plane: those of the real part, and of the imaginary one. Product p
 * multiplies term_plane(p) of these by plane(p) of those, and adds to the sums of set(p).
 *
 * The lowest integer has no negative, so its types use ~a = -a - 1. That leaves the imaginary part
 * short by the sum of d, which is owed to every product with the same c + id. */
#pragma once
#include "correlator/cuda/stage.cuh"
#include "kernels/dot_product.cuh"
#include "kernels/half.cuh"
#include "kernels/operands_abi.h"

template <class Type, int OPERAND_KIND, class SumType, int PLANE_COUNT> struct OperandTraits {
  using Sum = SumType;
  static constexpr int KIND = OPERAND_KIND, WORDS = 1, PLANES = PLANE_COUNT;
  static constexpr int PRODUCT_COUNT = PLANES, SETS = 1;
  static constexpr int SCALE_BITS = 0; /* by which the sums are too large */
  static constexpr bool OWES = false;

  static __device__ constexpr int term_plane(int p) { return p; }
  static __device__ constexpr int plane(int p) { return p; }
  static __device__ constexpr int set(int p) { return 0; }
  static __device__ void planes(const u32 *words, u32 *made) { made[0] = words[0]; }
  static __device__ u32 rotated(u32 word) {
    return KIND == OPERANDS_INT8 ? __byte_perm(word ^ 0x00ff00ff, 0, 0x2301)
                                 : __byte_perm(word ^ 0x8000, 0, 0x1032);
  }
  static __device__ void terms(const u32 *words, u32 (*made)[2]) {
    u32 plain[PLANES];
    Type::planes(words, plain);
#pragma unroll
    for (int p = 0; p < PLANES; p++) made[p][0] = plain[p], made[p][1] = Type::rotated(plain[p]);
  }
  static __device__ int add_owed(u32 word, int sum) { return sum; }
  static __device__ int owed(int sum) { return sum; }
  static __device__ Sum total(const Sum *sets) { return sets[0]; }
};

struct Int8 : OperandTraits<Int8, OPERANDS_INT8, int, 1> {
  static constexpr bool OWES = true;
  static __device__ int add_owed(u32 word, int sum) { return dot_bytes(word, 0x01000100, sum); }
};

struct Half : OperandTraits<Half, OPERANDS_HALF, float, 1> {};
struct Bfloat : OperandTraits<Bfloat, OPERANDS_BFLOAT, float, 1> {};

/* wgmma's own fp8 sums lose 7% of the power in 3,072 samples, so fp8 is widened to fp16. The planes
 * are the even and the odd times. */
struct Float8 : OperandTraits<Float8, OPERANDS_HALF, float, 2> {
  static __device__ void planes(const u32 *words, u32 *made) {
    made[0] = fp8_as_halves<OPERAND_CODING == CODING_E5M2>(words[0]);
    made[1] = fp8_as_halves<OPERAND_CODING == CODING_E5M2>(words[0] >> 16);
  }
};

/* A float is a bf16 value and a remainder, which have its whole range. Rounding the remainders, and
 * leaving out their product, errs by 3e-5 at most. */
struct Float : OperandTraits<Float, OPERANDS_BFLOAT, float, 2> {
  static constexpr int WORDS = 2, PRODUCT_COUNT = 3;
  static __device__ constexpr int term_plane(int p) { return p / 2; }
  static __device__ constexpr int plane(int p) { return p % 2; }
  static __device__ void planes(const u32 *words, u32 *made) {
    float2 x = {__uint_as_float(words[0]), __uint_as_float(words[1])};
    made[0] = pack_bfloats(x);
    float2 high = unpack_bfloats(made[0]);
    made[1] = pack_bfloats({x.x - high.x, x.y - high.y});
  }
};

/* The planes are the high bytes, which are signed, and the low ones, which are not. */
struct Int16 : OperandTraits<Int16, OPERANDS_INT8, int, 2> {
  static constexpr int WORDS = 2, PRODUCT_COUNT = 4, SETS = 3;
  static constexpr bool OWES = true;
  static __device__ constexpr int term_plane(int p) { return p / 2; }
  static __device__ constexpr int plane(int p) { return p % 2; }
  static __device__ constexpr int set(int p) { return p / 2 + p % 2; }
  static __device__ void planes(const u32 *words, u32 *made) {
    made[0] = __byte_perm(words[0], words[1], 0x7531);
    made[1] = __byte_perm(words[0], words[1], 0x6420);
  }
  static __device__ int add_owed(u32 word, int sum) { return sum + (int(word) >> 16); }
  static __device__ long long total(const int *sets) {
    return 65536LL * sets[0] + 256LL * sets[1] + sets[2];
  }
};

/* Nibbles as bytes of 16 times their value. */
__device__ __forceinline__ u32 low_times_16(u32 word) {
  return (word << 4 ^ ZERO_SAMPLES) & 0xf0f0f0f0;
}
__device__ __forceinline__ u32 high_times_16(u32 word) {
  return (word ^ ZERO_SAMPLES) & 0xf0f0f0f0;
}

template <class Type, int PLANE_COUNT>
struct FourBits : OperandTraits<Type, OPERANDS_INT8, int, PLANE_COUNT> {
  static constexpr bool OWES = true;
  static __device__ int add_owed(u32 word, int sum) {
    return dot_bytes(high_times_16(word), 0x01010101, sum);
  }
  static __device__ int owed(int sum) { return sum >> 4; }
};

/* For Turing, Ampere and Ada, which multiply 4 bits. */
struct Nibbles : FourBits<Nibbles, 1> {
  static __device__ void planes(const u32 *words, u32 *made) { made[0] = words[0] ^ ZERO_SAMPLES; }
  static __device__ u32 rotated(u32 word) {
    return (word >> 4 & 0x0f0f0f0f) | (~word << 4 & 0xf0f0f0f0);
  }
};

/* Later GPUs only emulate 4-bit products, so the planes are bytes: 16 c and 16 d. */
struct Int4 : FourBits<Int4, 2> {
  static constexpr int SCALE_BITS = 8;
  static __device__ void planes(const u32 *words, u32 *made) {
    made[0] = low_times_16(words[0]);
    made[1] = high_times_16(words[0]);
  }
  static __device__ void terms(const u32 *words, u32 (*made)[2]) {
    made[0][0] = low_times_16(words[0]);
    made[0][1] = made[1][0] = high_times_16(words[0]);
    made[1][1] = low_times_16(~words[0]);
  }
  static __device__ int total(const int *sets) { return sets[0] >> SCALE_BITS; }
};

using Operand = OPERAND;
using Sum = Operand::Sum;

/* A step is the 32 bytes of each plane that one instruction multiplies. */
constexpr int STAGE_STEPS = STAGE_BLOCKS / Operand::WORDS;

/* One step of 16 inputs. Its words are in the order of a fragment's. */
struct Step {
  u32 words[4][Operand::WORDS];

  template <bool AS_COLUMNS = false>
  __device__ __forceinline__ void load(u32 side, u32 input, u32 step) {
#pragma unroll
    for (int k = 0; k < Operand::WORDS; k++) {
      u32 block[4];
      load_fragment<AS_COLUMNS>(block, side, input, Operand::WORDS * step + k);
#pragma unroll
      for (int i = 0; i < 4; i++)
        (Operand::WORDS == 1 ? words[i][0] : words[2 * k + i % 2][i / 2 % Operand::WORDS]) =
            block[i];
    }
  }

  __device__ __forceinline__ void make_planes(u32 (&planes)[Operand::PLANES][4]) const {
#pragma unroll
    for (int i = 0; i < 4; i++) {
      u32 made[Operand::PLANES];
      Operand::planes(words[i], made);
#pragma unroll
      for (int p = 0; p < Operand::PLANES; p++) planes[p][i] = made[p];
    }
  }

  __device__ __forceinline__ void make_terms(u32 (&terms)[Operand::PLANES][2][4]) const {
#pragma unroll
    for (int i = 0; i < 4; i++) {
      u32 made[Operand::PLANES][2];
      Operand::terms(words[i], made);
#pragma unroll
      for (int k = 0; k < 2 * Operand::PLANES; k++) terms[k / 2][k % 2][i] = made[k / 2][k % 2];
    }
  }

  /* Adds this lane's share of what its two inputs are owed. */
  __device__ __forceinline__ void add_owed(int (&sums)[2]) const {
#pragma unroll
    for (int i = 0; i < 4 * Operand::WORDS; i++)
      sums[i % 2] = Operand::add_owed(words[i % 4][i / 4], sums[i % 2]);
  }
};

__device__ __forceinline__ int whole_owed(int share) {
  if (!Operand::OWES) return 0;
  share += __shfl_xor_sync(~0u, share, 1);
  return Operand::owed(share + __shfl_xor_sync(~0u, share, 2));
}
