/* A group of threads moves one piece of a payload through shared memory. The loads then cover whole
 * aligned lines, whatever the length of the headers before the payload: across PCIe, any other load
 * costs a transfer of its own. */
#include "gather/gather_abi.h"

constexpr int LINE = 128, VECTOR = 16;
constexpr int PAYLOAD_BYTES = ROWS * RUN_BYTES;
constexpr int PIECES = (PAYLOAD_BYTES + PIECE_BYTES - 1) / PIECE_BYTES;
constexpr int VECTORS = (PIECE_BYTES + LINE) / VECTOR;
constexpr unsigned ITEMS = STREAMS * PACKETS * PIECES;
constexpr int LOADS = (VECTORS + THREADS - 1) / THREADS;

/* The widest store that no run cuts. */
constexpr int UNIT = RUN_BYTES % 16 == 0 ? 16 : RUN_BYTES % 4 == 0 ? 4 : 1;

__device__ inline int member() { return threadIdx.x % THREADS; }

/* Loads the vectors that hold bytes `skew` to `skew + bytes` of `lines`. */
__device__ __forceinline__ void load_piece(const uint4 *lines, int skew, int bytes, uint4 *staged) {
  uint4 values[LOADS];
#pragma unroll
  for (int i = 0; i < LOADS; i++) {
    int index = i * THREADS + member();
    bool wanted = lines && (index + 1) * VECTOR > skew && index * VECTOR < skew + bytes;
    values[i] = make_uint4(0, 0, 0, 0);
    if (wanted) values[i] = __ldcs(lines + index);
  }
#pragma unroll
  for (int i = 0; i < LOADS; i++) {
    int index = i * THREADS + member();
    if (index < VECTORS) staged[index] = values[i];
  }
}

__device__ __forceinline__ void store_unit(unsigned char *to, const uint4 *staged, int offset) {
  const unsigned *words = (const unsigned *)staged + offset / 4;
  auto word = [&](int i) { return __funnelshift_r(words[i], words[i + 1], offset % 4 * 8); };
  if constexpr (UNIT == 16)
    *(uint4 *)to = make_uint4(word(0), word(1), word(2), word(3));
  else if constexpr (UNIT == 4)
    *(unsigned *)to = word(0);
  else
    *to = ((const unsigned char *)staged)[offset];
}

extern "C" __global__ void __launch_bounds__(GROUPS *THREADS)
    gather_payloads(const gather_call call) {
  __shared__ uint4 all_staged[GROUPS][VECTORS];
  unsigned group = threadIdx.x / THREADS, step = gridDim.x * GROUPS;
  uint4 *staged = all_staged[group];
  auto payload_of = [&](unsigned item) {
    return item < ITEMS ? call.payloads[item / PIECES] : nullptr;
  };
  const unsigned char *next = payload_of(blockIdx.x * GROUPS + group);
  for (unsigned base = blockIdx.x * GROUPS; base < ITEMS; base += step) {
    unsigned item = base + group, stream = item / PIECES % STREAMS,
             packet = item / PIECES / STREAMS;
    int first = item % PIECES * PIECE_BYTES;
    int bytes = item < ITEMS ? min(PIECE_BYTES, PAYLOAD_BYTES - first) : 0;
    unsigned long long address = next ? (unsigned long long)next + first : 0;
    next = payload_of(item + step); /* the table too may lie across PCIe */
    int skew = address % LINE;
    load_piece((const uint4 *)(address - skew), skew, bytes, staged);
    __syncthreads();

    unsigned char *to = call.output + ((long long)stream * ROWS * PACKETS + packet) * RUN_BYTES;
#pragma unroll 4
    for (int offset = member() * UNIT; offset < bytes; offset += THREADS * UNIT) {
      unsigned row = unsigned(first + offset) / RUN_BYTES;
      unsigned column = unsigned(first + offset) % RUN_BYTES;
      store_unit(to + (long long)row * PACKETS * RUN_BYTES + column, staged, skew + offset);
    }
    __syncthreads();
  }
}
