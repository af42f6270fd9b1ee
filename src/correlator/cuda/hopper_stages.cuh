/* What fills and prepares the stages of Hopper's correlator: one thread that drives the copy
 * engine, and three helper warps.
 *
 * After its sides a stage has the planes of its columns, [plane][step][input][32 bytes], unless
 * wgmma can read the columns as they were copied. */
#pragma once
#include "correlator/cuda/clearing.cuh"
#include "correlator/cuda/operands.cuh"
#include "kernels/tile_queue.cuh"

constexpr int HELPER_WARPS = 3, HELPER_THREADS = 32 * HELPER_WARPS;
/* Warpgroups start with 168 each. With too few, the helpers wait out each load and set the pace. */
constexpr int HELPER_REGISTERS = LAST_INPUTS > (JOINS_CORNER ? 48 : 128) ? 56 : 72;
constexpr int PLANES_OFFSET = SIDES * SIDE_BYTES, STEP_BYTES = 32 * SIDE_INPUTS;
constexpr bool MAKES_PLANES = PLANE_BYTES > 0;
static_assert(!MAKES_PLANES || PLANE_BYTES == Operand::PLANES * STAGE_STEPS * STEP_BYTES);
using Ring = StageRing<STAGES, PLANES_OFFSET + PLANE_BYTES>;
using Queue = TileQueue<STAGES>;

/* What each column is owed for a run, kept with the run's last stage. */
__shared__ alignas(16) int column_sums[Operand::OWES ? STAGES : 1][SIDE_INPUTS];

extern "C" __global__ void claim_counter(const counter_claim claim) {
  atomicCAS(&claim.counter->owner, 0, claim.ticket);
}

__device__ constexpr int copied_pieces(int inputs) {
  return TIME_MAJOR ? (inputs - 1) / PIECE_INPUTS + 1 : PIECES;
}

__device__ constexpr int copied_bytes(int inputs) {
  return TIME_MAJOR || BOX_PIECES > 1 ? copied_pieces(inputs) * PIECE_BYTES
                                      : inputs * STAGE_BLOCKS * 32;
}

/* The corner of a piece in the tensor that tiles.c describes. */
__device__ __forceinline__ int4 piece_corner(const Tile &tile, int input, int time, int piece) {
  if (BLOCKED) return {0, input / ROW_INPUTS, time / BLOCK_TIMES + piece, tile.channel};
  if (!TIME_MAJOR)
    return {time * ROW_POLS * SAMPLE_BYTES + 128 * piece, 0, input / POLS, tile.channel};
  if (JOINS_CHANNELS) input += tile.channel * INPUTS - tile.shift;
  return {input * SAMPLE_BYTES + 128 * piece, time, 0, JOINS_CHANNELS ? 0 : tile.channel};
}

__device__ __forceinline__ void load(Ring ring, Queue queue, const correlate_arguments &arguments) {
  const counter_claim &claim = arguments.claim;
  bool owns = claim.counter && __ldcg(&claim.counter->owner) == claim.ticket;
  unsigned *counter = owns ? &claim.counter->drawn_pairs : nullptr;
  auto always = [](u32) { return true; };
  for (int index;
       (index = queue.draw(counter, arguments.tile_count, always)) < arguments.tile_count;) {
    Tile tile(arguments, index);
    int columns = tile.last() ? LAST_INPUTS : TILE_INPUTS;
    for (int stage = 0; stage < arguments.split_stages; stage++, ring.advance()) {
      ring.drained().await(ring.phase ^ 1);
      ring.filled().expect(copied_bytes(columns) +
                           (tile.diagonal() ? 0 : copied_bytes(TILE_INPUTS)));
#pragma unroll
      for (int piece = 0; piece < PIECES; piece += BOX_PIECES) {
        u32 to = ring.buffer() + piece * PIECE_BYTES;
        if (piece < copied_pieces(columns) &&
            (!tile.shares_columns || piece / BOX_PIECES % 2 == blockIdx.x % 2))
          copy_box(to, arguments.tensor_maps[tile.last()],
                   piece_corner(tile, tile.column, tile.time(stage), piece), ring.filled(),
                   tile.shares_columns);
        if (piece < copied_pieces(TILE_INPUTS) && !tile.diagonal())
          copy_box(to + SIDE_BYTES, arguments.tensor_maps[0],
                   piece_corner(tile, tile.row, tile.time(stage), piece), ring.filled(), false);
      }
    }
  }
  if (owns && queue.emptied_counter(arguments.tile_count)) claim.counter->owner = 0;
  ring.await_all_drained();
}

/* A helper warp's fragments of the columns, whose planes it makes and whose owed sums it keeps. */
class OwnColumns {
  static constexpr int TURNS = (SIDE_INPUTS / 16 - 1) / HELPER_WARPS + 1,
                       ITEMS = TURNS * STAGE_STEPS;
  /* Loads are slow beside the products, so several are always under way. */
  static constexpr int DEPTH = (HELPER_REGISTERS < 72 ? 4 : 6) / Operand::WORDS;

  u32 warp, wanted = 0; /* a bit for each turn */
  int owed[TURNS][2] = {};

  __device__ u32 first_input(int turn) const { return 16 * (warp + turn * HELPER_WARPS); }
  __device__ bool takes(int turn) const {
    return (TILES_ACROSS == 1 && (turn + 1) * HELPER_WARPS * 16 <= LAST_INPUTS) ||
           wanted >> turn & 1;
  }

public:
  /* With `halves`, it leaves every other fragment to the cluster's other thread block. */
  __device__ OwnColumns(u32 own_warp, u32 fragments, bool halves) : warp(own_warp) {
#pragma unroll
    for (int turn = 0; turn < TURNS; turn++) {
      u32 fragment = first_input(turn) / 16;
      wanted |= (fragment < fragments && (!halves || fragment % 2 == blockIdx.x % 2)) << turn;
    }
  }

  __device__ __forceinline__ void prepare(u32 stage) {
    u32 lane = threadIdx.x % 32;
    Step samples[DEPTH];
#pragma unroll
    for (int item = -DEPTH; item < ITEMS; item++) {
      Step &slot = samples[(item + DEPTH) % DEPTH];
      if (int turn = item / STAGE_STEPS; item >= 0 && takes(turn)) {
        u32 planes[Operand::PLANES][4],
            input = first_input(turn) + fragment_input(lane % 8, lane / 8 % 2);
        u32 to = stage + PLANES_OFFSET + swizzled<128>(32 * input + lane / 16 * 16);
        slot.add_owed(owed[turn]);
        slot.make_planes(planes);
#pragma unroll
        for (int p = 0; p < Operand::PLANES && MAKES_PLANES; p++)
          store_matrices(to + (p * STAGE_STEPS + item % STAGE_STEPS) * STEP_BYTES, planes[p]);
      }
      if (int next = item + DEPTH; next < ITEMS && takes(next / STAGE_STEPS))
        slot.load(stage, first_input(next / STAGE_STEPS), next % STAGE_STEPS);
    }
  }

  /* Leaves the sums with the stage, and `for_both` with the other thread block's too. */
  __device__ __forceinline__ void hand_over(const Ring &ring, bool for_both) {
    u32 lane = unhoisted(threadIdx.x) % 32;
#pragma unroll
    for (int turn = 0; turn < TURNS; turn++) {
      int sums[] = {whole_owed(owed[turn][0]), whole_owed(owed[turn][1])},
          sum = (lane % 2 ? sums[1] : sums[0]) * (1 << Operand::SCALE_BITS);
      int *to = &column_sums[ring.stage][first_input(turn) + fragment_input(lane / 4, lane % 2)];
      if (takes(turn) && lane % 4 < 2) *to = sum;
      if (takes(turn) && lane % 4 >= 2 && for_both)
        ring.prepared().deliver(blockIdx.x % 2 ^ 1, shared_address(to), sum);
      owed[turn][0] = owed[turn][1] = 0;
    }
  }
};

__device__ __forceinline__ void prepare(Ring ring, Queue queue,
                                        const correlate_arguments &arguments, int thread) {
  for (int index; (index = warp_uniform(queue.next())) < arguments.tile_count;) {
    Tile tile(arguments, index);
    Clearer<HELPER_WARPS> clearer(arguments, tile, thread);
    int fragments = warp_uniform(tile.last() ? (LAST_INPUTS + 15) / 16 : TILE_INPUTS / 16);
    /* Thread blocks with the same columns sum half each, if they need not read them anyway. */
    bool halves = Operand::OWES && !MAKES_PLANES && warp_uniform(tile.shares_columns);
    OwnColumns columns(warp_uniform(thread / 32), fragments, halves);
    int time = warp_uniform(tile.first_time);
    for (int first = 0; first < arguments.split_stages; first += RUN_STAGES)
      for (int left = run_length(arguments, first); left--; time += STAGE_TIMES, ring.advance()) {
        ring.filled().await(ring.phase);
        bool wrote = clearer.clear(ring.buffer(), time);
        __syncwarp();
        if (MAKES_PLANES || Operand::OWES) columns.prepare(ring.buffer());
        if (Operand::OWES && !left) columns.hand_over(ring, halves);
        if (MAKES_PLANES || wrote) publish_shared_stores();
        __syncwarp();
        if (halves && !left && thread == 0)
          ring.prepared().expect((fragments + blockIdx.x % 2) / 2 * 16 * sizeof(int));
        else if (thread % 32 == 0)
          ring.prepared().arrive();
      }
  }
}
