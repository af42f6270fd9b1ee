/* How samples become the rows of two real products, whose columns are the weights as they lie.
 *
 * With a sample a + ib and a weight c + id, the real part is (a, -b) . (c, d), and the imaginary
 * part is (b, a) . (c, d). -128 has no negative, so 8-bit rows use ~b = -b - 1, and the sum of d is
 * added back. Tensor cores count the ones in x & y, from which signs give
 * x . y = 4 ones(x & y) - 2 ones(x) - 2 ones(y) + length.
 *
 * Bytes are dear to widen, and wgmma negates for nothing. So there the parts are PLANAR: a step's
 * weights are the c of 16 receivers, and the next one's their d. The rows a and b serve both. */
#pragma once
#include "beamformer/cuda/stage.cuh"
#include "core/codec.h"
#include "kernels/half.cuh"

using Sum = SUM_TYPE;

/* Of a tile's beams, in whole groups of 8. */
constexpr int USED_COLUMNS = BEAMS < COLUMNS ? (BEAMS + 7) / 8 * 8 : COLUMNS;

/* A 4-bit sample as two bytes, each its value plus 8. */
__device__ __forceinline__ u32 nibbles_plus_8(u32 code) {
  if (STORED_CODING == CODING_TWOS_COMPLEMENT) code ^= 0x88;
  return (NIBBLES_SWAPPED ? code >> 4 | code << 8 : code | code << 4) & 0x0f0f;
}

/* The row of the real part (0) or the imaginary one (1). */
__device__ __forceinline__ u32 term_of(u32 word, int part) {
  if (OPERAND_BITS == 16) return part ? __byte_perm(word, 0, 0x1032) : word ^ 0x80000000;
  if (OPERAND_BITS == 8) return part ? __byte_perm(word, 0, 0x2301) : word ^ 0xff00ff00;
  return part ? (word >> 1 & 0x55555555) | (word << 1 & 0xaaaaaaaa) : word ^ 0xaaaaaaaa;
}

/* A lane's samples of a warp's 16 rows in one step, as they are stored. It loads in runs: two times
 * of a receiver if those adjoin, and else its receivers of one time. */
class LaneSamples {
  static constexpr int LANE_RECEIVERS = STORED_AS_OPERANDS ? 2 : 2 * WORD_RECEIVERS; /* or words */
  static constexpr int BYTES = STORED_AS_OPERANDS ? 4 : STORED_BITS / 4;
  static constexpr int RUN_BYTES =
      STORED_AS_OPERANDS ? 16 : (TIMES_ADJOIN ? 2 : LANE_RECEIVERS) * ADJOINING_POLS * BYTES;
  static constexpr int POL_RUNS = STORED_AS_OPERANDS ? 1 : TIMES_ADJOIN ? LANE_RECEIVERS : 2;

  u32 runs[POLS / ADJOINING_POLS][POL_RUNS][(RUN_BYTES + 3) / 4];

  struct Code {
    u32 word;
    int byte;
    __device__ u32 alone() const { return word >> 8 * byte & ~0u >> (32 - 8 * BYTES); }
  };

  __device__ Code code(int pol, int h, int n) const {
    int along = STORED_AS_OPERANDS ? 2 * n + h : TIMES_ADJOIN ? h : n;
    int byte = (along * ADJOINING_POLS + pol % ADJOINING_POLS) * BYTES;
    return {runs[pol / ADJOINING_POLS][(TIMES_ADJOIN ? n : h) % POL_RUNS][byte / 4], byte % 4};
  }

  /* Two samples of two bytes, as one word. */
  static __device__ u32 join(Code first, Code second) {
    return __byte_perm(first.word, second.word, 0x5410 + 0x11 * first.byte + 0x1100 * second.byte);
  }

  /* The lane's k-th word of row 8 h + g. */
  __device__ __forceinline__ u32 operand_word(int pol, int h, int k) const {
    if constexpr (BYTES == 4) {
      return code(pol, h, k).word;
    } else if constexpr (OPERANDS == OPERANDS_INT8) {
      Code first = code(pol, h, 2 * k), second = code(pol, h, 2 * k + 1);
      if (BYTES == 2) return join(first, second);
      return ((nibbles_plus_8(first.alone()) | nibbles_plus_8(second.alone()) << 16) + 0x78787878) ^
             0x80808080;
    } else if constexpr (BYTES == 1) {
      /* 0x6400 is 1024, where a step of the mantissa is 1; 0xe408 is -1032. */
      u32 plus_1032 = __byte_perm(nibbles_plus_8(code(pol, h, k).alone()), 0x64, 0x4140);
      return fma_halves(plus_1032, 0x3c003c00, 0xe408e408);
    } else {
      return fp8_as_halves<STORED_CODING == CODING_E5M2>(code(pol, h, k).alone());
    }
  }

  template <int WORDS> static __device__ void load_run(u32 (&words)[WORDS], u32 at) {
    if constexpr (WORDS == 1) {
      words[0] = load_shared<RUN_BYTES>(at);
    } else if constexpr (!STORED_AS_OPERANDS) {
      load_shared(words, at);
    } else if constexpr (GENERATION) {
      load_matrices(words, at);
    } else {
#pragma unroll
      for (int m = 0; m < WORDS; m++)
        words[m] = load_shared<4>(__shfl_sync(~0u, at, 8 * m + threadIdx.x % 32 / 4) +
                                  threadIdx.x % 4 * 4);
    }
  }

  template <int BYTE> static __device__ u32 term_of_bytes(u32 word, int part) {
    return part ? bytes_as_halves<BYTE + 1, BYTE>(word)
                : bytes_as_halves<BYTE, BYTE + 1, true>(word);
  }

public:
  __device__ __forceinline__ void load(u32 stage, const Tile &tile, u32 step) {
    u32 lane = threadIdx.x % 32, g = STORED_AS_OPERANDS ? lane % 8 : lane / 4,
        time = tile.staged_time(g);
#pragma unroll
    for (int i = 0; i < POLS / ADJOINING_POLS * POL_RUNS; i++) {
      int pol = i / POL_RUNS, run = i % POL_RUNS;
      u32 h = STORED_AS_OPERANDS ? lane / 8 % 2 : run;
      u32 receiver = STORED_AS_OPERANDS ? lane / 16 * (STEP_RECEIVERS / 2)
                                        : lane_receiver(lane % 4, TIMES_ADJOIN ? run : 0);
      u32 at = stage + sample_offset(pol, TIMES_ADJOIN ? time : time + later_time(g, h),
                                     step * STEP_RECEIVERS + receiver);
      load_run(runs[pol][run], at);
    }
  }

  /* Words 2 k and 2 k + 1 of the rows a and b, where this is step k of a pair. */
  __device__ __forceinline__ void make_planes(u32 (&planes)[2][4], int pol, int k) const {
#pragma unroll
    for (int h = 0; h < 2; h++) {
      u32 both = join(code(pol, h, 0), code(pol, h, 1));
      planes[0][2 * k + h] = bytes_as_halves<0, 2>(both);
      planes[1][2 * k + h] = bytes_as_halves<1, 3>(both);
    }
  }

  /* As mma and wgmma take them: [part][word]. */
  __device__ __forceinline__ void make_terms(u32 (&terms)[2][4], int pol) const {
#pragma unroll
    for (int i = 0; i < 8; i++) {
      int part = i / 4, h = i % 2, k = i / 2 % 2;
      if constexpr (OPERAND_BITS == 16 && BYTES == 2 && STORED_CODING == CODING_TWOS_COMPLEMENT) {
        Code bytes = code(pol, h, k);
        terms[part][i % 4] =
            bytes.byte ? term_of_bytes<2>(bytes.word, part) : term_of_bytes<0>(bytes.word, part);
      } else {
        terms[part][i % 4] = term_of(operand_word(pol, h, k), part);
      }
    }
  }
};

/* A thread's share of a tile. Value 4 n + 2 h + e is row 8 h + lane / 4 and beam
 * 8 n + 2 (lane % 4) + e. */
struct TileSums {
  Sum values[POLS][2][COLUMNS / 2] = {};
  int ones[POLS][2][2] = {}; /* for signs: in this lane's words of the rows; [pol][part][h] */

  __device__ __forceinline__ void count_ones(int pol, const u32 (&terms)[2][4]) {
#pragma unroll
    for (int i = 0; i < 8 && OPERANDS == OPERANDS_BITS; i++)
      ones[pol][i / 4][i % 2] += __popc(terms[i / 4][i % 4]);
  }

  /* Turns what the tensor cores summed into voltages. Unless both times go into one sum, it also
   * puts the earlier one at h = 0. */
  __device__ __forceinline__ void complete(const int *weight_terms, const Tile &tile) {
    constexpr int PADDING = STEPS * STEP_RECEIVERS - RECEIVERS;
    int lane = threadIdx.x % 32;
    bool swapped = later_time(lane / 4, 0) && !(DETECTS && INTEGRATION % 2 == 0);
#pragma unroll
    for (int pol = 0; pol < POLS; pol++) {
      int row_terms[2][2];
#pragma unroll
      for (int i = 0; i < 4 && OPERANDS == OPERANDS_BITS; i++) {
        int count = ones[pol][i / 2][i % 2];
        count += __shfl_xor_sync(~0u, count, 1);
        count += __shfl_xor_sync(~0u, count, 2);
        /* Negating turned the padding's imaginary zeros into ones. */
        row_terms[i / 2][i % 2] = 2 * RECEIVERS - 2 * (count - (i / 2 ? 0 : PADDING));
      }
      const int2 *terms =
          (const int2 *)(weight_terms +
                         (tile.channel * POLS + pol) * (long long)(BEAM_TILES * COLUMNS) +
                         tile.beam) +
          lane % 4;
#pragma unroll
      for (int n = 0; n < USED_COLUMNS / 8; n++) {
        int2 two = OPERAND_BITS < 16 ? __ldg(terms + 4 * n) : int2{};
#pragma unroll
        for (int i = 0; i < 4; i++) {
          int part = i / 2, e = i % 2, term = e ? two.y : two.x;
          Sum pair[2] = {values[pol][part][4 * n + e], values[pol][part][4 * n + 2 + e]};
#pragma unroll
          for (int h = 0; h < 2; h++) {
            if (OPERANDS == OPERANDS_INT8 && !part) pair[h] += term;
            if (OPERANDS == OPERANDS_BITS)
              pair[h] = 4u * pair[h] + (row_terms[part][h] - 2u * term);
          }
          values[pol][part][4 * n + e] = swapped ? pair[1] : pair[0];
          values[pol][part][4 * n + 2 + e] = swapped ? pair[0] : pair[1];
        }
      }
    }
  }
};
