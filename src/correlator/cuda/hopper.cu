/* The correlator on Hopper's warpgroup tensor cores.
 *
 * Two warpgroups multiply 64 rows each by the tile's columns, from a ring of stages. The two thread
 * blocks of a cluster mostly have the same columns and load half each, since the L2 cache is the
 * limit otherwise.
 *
 * A few inputs too many would cost nearly as much as whole tiles. So the last column of tiles is up
 * to 160 inputs wide, and the corner that its rows leave over goes to the second warpgroup of the
 * diagonal tile. Or it is narrow, and if it JOINS_CORNER, the tile above takes the diagonal one's
 * work. */
#include "correlator/cuda/auxiliary.cuh"
#include "correlator/cuda/hopper_stages.cuh"
#include "kernels/wgmma.cuh"

static_assert(TILE_INPUTS == 128);

__device__ constexpr int whole_fragments(int inputs) { return (inputs + 15) / 16 * 16; }

constexpr int LAST_WIDTH = whole_fragments(LAST_INPUTS);
/* Of several channels, the first 64 rows need only the columns of their own. */
constexpr int OWN_WIDTH = whole_fragments(63 + (SHIFTS ? INPUTS : INPUTS - 63 % INPUTS));
constexpr int UPPER_WIDTH = TILE_CHANNELS > 1 && OWN_WIDTH < LAST_WIDTH ? OWN_WIDTH : LAST_WIDTH;
constexpr int LOWER_WIDTH = LAST_WIDTH > 64 ? LAST_WIDTH - 64 : 0;
constexpr int CORNER_WIDTH = LAST_WIDTH > 128 ? LAST_WIDTH - 128 : 0;

constexpr int MULTIPLYING_WARPS = 8;

/* wgmma reads blocks and planes as if they had the 32-byte swizzle. That differs from theirs only
 * in the order of the columns: column c is input c ^ (c / 8 % MIXED_INPUTS). */
constexpr int MIXED_INPUTS = MAKES_PLANES ? 4 : BLOCKED ? ROW_INPUTS : 1;
constexpr int COLUMN_BYTES = MAKES_PLANES || BLOCKED ? 32 : 128;

/* The first of a thread's two inputs in its n-th group of eight columns. */
__device__ __forceinline__ int first_input(int n) {
  return 8 * n + (threadIdx.x % 4 * 2 ^ (n % MIXED_INPUTS & 2));
}

/* The accumulator of the lane's input h, and of input first_input(n) + e. */
__device__ constexpr int accumulator(int n, int h, int e) {
  return 4 * n + 2 * h + (e ^ n % MIXED_INPUTS % 2);
}

/* A warpgroup's sums of WIDTH columns, and of the CORNER's. */
template <int WIDTH, int CORNER> class ShareSums {
  static constexpr int CORNER_PLACE = (WIDTH + 31) / 32 * 32,
                       PLACES = CORNER_PLACE + (CORNER + 31) / 32 * 32;
  static constexpr int SLABS = CORNER ? 2 : 1;
  /* From the others, in the side of the columns. */
  static constexpr int CORNER_OFFSET = JOINS_CORNER ? 0 : 64;

  Sum sums[2][PLACES / 2] = {}; /* real and imaginary parts */

  /* How far the columns at a place in the sums lie from the first. */
  static __device__ constexpr int column_at(int place) {
    return place < CORNER_PLACE ? place : place - CORNER_PLACE + CORNER_OFFSET;
  }

  /* Stores the first 32 places. */
  __device__ __forceinline__ void store_first(const SliceSums &to, int row, int column) const {
    Sum products[2][4][4];
#pragma unroll
    for (int i = 0; i < 32; i++)
      products[i / 16][i / 4 % 4][i % 4] =
          Operand::total(&sums[i % 2][accumulator(i / 4 % 4, i / 16, i / 2 % 2)]);
    deal_rows(products);
#pragma unroll
    for (int h = 0; h < 2; h++) {
      int own = row + product_row(h);
      /* The lower triangle is the conjugate. A lane trades its two columns for two rows. */
#pragma unroll
      for (int n = 0; n < 4 && CONJUGATE_LO; n++) {
        Sum(&four)[4] = products[h][n];
        trade(four[0], four[2]), trade(four[1], four[3]);
        four[1] = -four[1], four[3] = -four[3];
      }
      to.store(products[h], [=](int n) {
        int first = column + first_input(n);
        return CONJUGATE_LO ? InputPair{first + (own & 1), own & ~1} : InputPair{own, first};
      });
    }
  }

public:
  __device__ __forceinline__ void pin_all() { pin(sums); }

  /* `rows` is their side of the stage. Those past its end are of products that are dropped. */
  __device__ __forceinline__ void add(u32 stage, u32 rows, int row, int column) {
    Step samples[STAGE_STEPS][SLABS];
    u32 terms[STAGE_STEPS][SLABS][Operand::PLANES][2][4];
#pragma unroll
    for (int i = 0; i < STAGE_STEPS * SLABS; i++) {
      int first = row + i % SLABS * CORNER_OFFSET;
      samples[i / SLABS][i % SLABS].load(
          i % SLABS ? stage : rows,
          CORNER || SIDE_INPUTS < 128 ? min(first, SIDE_INPUTS - 16) : first, i / SLABS);
    }
#pragma unroll
    for (int i = 0; i < STAGE_STEPS * SLABS; i++)
      samples[i / SLABS][i % SLABS].make_terms(terms[i / SLABS][i % SLABS]);
    u64 columns = swizzled_columns<COLUMN_BYTES>(stage + (MAKES_PLANES ? PLANES_OFFSET : 0) +
                                                 COLUMN_BYTES * column);
    pin(terms);
    wgmma_begin();
#pragma unroll
    for (int i = 0; i < 2 * Operand::PRODUCT_COUNT * STAGE_STEPS; i++) {
      int part = i % 2, p = i / 2 % Operand::PRODUCT_COUNT, step = i / 2 / Operand::PRODUCT_COUNT;
      int offset = COLUMN_BYTES == 32 ? (Operand::plane(p) * STAGE_STEPS + step) * STEP_BYTES
                                      : step / 4 * PIECE_BYTES + step % 4 * 32;
      wgmma<Operand::KIND, WIDTH>(sums[part], terms[step][0][Operand::term_plane(p)][part],
                                  columns + offset / 16);
      if constexpr (CORNER > 0)
        wgmma<Operand::KIND, CORNER>(*(Sum(*)[CORNER / 2]) & sums[part][CORNER_PLACE / 2],
                                     terms[step][1][Operand::term_plane(p)][part],
                                     columns + (offset + CORNER_OFFSET * COLUMN_BYTES) / 16);
    }
    wgmma_commit();
    /* The other warpgroup fills this wait. Overlapping a warpgroup's own stages is slower. */
    wgmma_await<0>();
  }

  __device__ __forceinline__ void add_owed(const int *owed) {
#pragma unroll
    for (int n = 0; n < PLACES / 8; n++) {
      int2 two = *(const int2 *)&owed[column_at(8 * n) - 8 * n + first_input(n)];
#pragma unroll
      for (int h = 0; h < 2; h++)
        sums[1][accumulator(n, h, 0)] += two.x, sums[1][accumulator(n, h, 1)] += two.y;
    }
    __syncwarp();
  }

  template <bool UNROLLED>
  __device__ __forceinline__ void store(const SliceSums &to, int row, int column) {
#pragma unroll(UNROLLED ? PLACES / 32 : 1)
    for (int place = 0; place < PLACES; place += 32) {
      store_first(to,
                  row + (place < CORNER_PLACE ? 0
                         : JOINS_CORNER       ? TILE_INPUTS
                                              : 64),
                  column + column_at(place));
      shift_down<16>(sums[0]);
      shift_down<16>(sums[1]);
    }
  }
};

/* Each shape has its own code up to the stores. Were the sums of two shapes to meet in the same
 * registers, ptxas might serialise the products (its note C7511). */
template <int WIDTH, int CORNER = 0>
__device__ __forceinline__ void sum_share(Ring &ring, const correlate_arguments &arguments,
                                          const Tile &tile, int column) {
  int row = 16 * warp_uniform(threadIdx.x / 32);
  u32 rows = tile.diagonal() ? 0 : SIDE_BYTES;
#pragma unroll 1
  for (int first = 0; first < arguments.split_stages; first += RUN_STAGES) {
    ShareSums<WIDTH, CORNER> sums;
    sums.pin_all();
#pragma unroll 1
    for (int left = run_length(arguments, first);;
         ring.drained().arrive_in_cluster(), ring.advance()) {
      ring.prepared().await(ring.phase);
      sums.add(ring.buffer(), ring.buffer() + rows, row, column);
      if (--left == 0) break;
    }
    sums.pin_all();
    if (Operand::OWES) sums.add_owed(column_sums[ring.stage] + column);
    ring.drained().arrive_in_cluster();
    ring.advance();
    if (!tile.channels) continue;
    SliceSums to = tile.sums(arguments, first);
    /* Or the addresses would be worked out before the products, and spill meanwhile. */
    int first_row = warp_uniform(tile.row + row), first_column = warp_uniform(tile.column + column);
    if (SIMPLE_STORES && (TILES_ACROSS == 1 || WIDTH == 128) && !to.add)
      sums.template store<true>(to.overwriting(), first_row, first_column);
    else
      sums.template store<false>(to, first_row, first_column);
  }
}

__device__ __forceinline__ void pass_over(Ring &ring, int stages) {
  for (; stages--; ring.drained().arrive_in_cluster(), ring.advance())
    ring.prepared().await(ring.phase);
}

__device__ __forceinline__ void multiply(Ring ring, Queue queue,
                                         const correlate_arguments &arguments, int group) {
  for (int index; (index = warp_uniform(queue.next())) < arguments.tile_count;) {
    Tile tile(arguments, index);
    bool lower = warp_uniform(tile.diagonal() && group);
    bool last = TILES_ACROSS == 1 || (LAST_WIDTH != 128 && warp_uniform(tile.last()));
    if (!last && !lower)
      sum_share<128>(ring, arguments, tile, 0);
    else if (!last)
      sum_share<64>(ring, arguments, tile, 64);
    else if (JOINS_CORNER && warp_uniform(!group && tile.row + TILE_INPUTS == tile.column))
      sum_share<LAST_WIDTH, JOINS_CORNER ? LAST_WIDTH : 0>(ring, arguments, tile, 0);
    else if (JOINS_CORNER || !lower)
      sum_share<UPPER_WIDTH>(ring, arguments, tile, 0);
    else if constexpr (LOWER_WIDTH > 0)
      sum_share<LOWER_WIDTH, CORNER_WIDTH>(ring, arguments, tile, 64);
    else
      pass_over(ring, arguments.split_stages);
  }
}

extern "C" __global__ void __launch_bounds__(384, 1) __cluster_dims__(2, 1, 1)
    correlate(const __grid_constant__ correlate_arguments arguments) {
  extern __shared__ char stages[];
  __shared__ u64 barriers[Ring::BARRIERS], slots[Queue::SHARED_WORDS];
  Ring ring(shared_address(stages), barriers);
  Queue queue(slots);
  ring.init(HELPER_WARPS, 2 * MULTIPLYING_WARPS);
  int group = warp_uniform(threadIdx.x / 128);
  if (group == 2) {
    shrink_registers<HELPER_REGISTERS>();
    if (warp_uniform(threadIdx.x % 128 / 32) < HELPER_WARPS)
      prepare(ring, queue, arguments, threadIdx.x % 128);
    else if (is_elected())
      load(ring, queue, arguments);
  } else {
    grow_registers<(3 * 168 - HELPER_REGISTERS) / 2>();
    multiply(ring, queue, arguments, group);
  }
}
