/* A first pass that leaves a fast kernel one format, one layout and no edge in time:
 * [channel][step][input][STEP_VECTORS], from the call's first time to the end of its last step,
 * with flagged samples as zeros. */
#define STEP_VECTORS (STEP_BYTES / 16)
#define VECTOR_TIMES (STEP_TIMES / STEP_VECTORS)

/* The variant's coding of VECTOR_TIMES consecutive samples. */
FUNCTION uint4 pack(const float2 *samples);

FUNCTION uint steps_in(uint times) { return (times + STEP_TIMES - 1) / STEP_TIMES; }

/* Where an input's vectors of a tile's first step are. Those of the next are STEP_STRIDE on. An
 * input past the last reads the last again; its sums are never stored. */
#define STEP_STRIDE (INPUTS * STEP_VECTORS)
FUNCTION global const uint4 *first_vectors(const call_arguments *call, const tile_work *work,
                                           uint input) {
  long step = (long)work->channel * steps_in(call->times) + work->begin / STEP_TIMES;
  return call->packed + step * STEP_STRIDE + min(input, INPUTS - 1u) * STEP_VECTORS;
}

KERNEL repack(PARAMETERS) {
  const call_arguments call = ARGUMENTS;
  size_t vector = get_global_id(0), row = vector / STEP_STRIDE;
  uint channel = row / steps_in(call.times), step = row % steps_in(call.times);
  if (channel >= CHANNELS) return;
  uint input = vector % STEP_STRIDE / STEP_VECTORS;
  uint time = step * STEP_TIMES + vector % STEP_VECTORS * VECTOR_TIMES;
  float2 run[VECTOR_TIMES];
  UNROLLED for (int t = 0; t < VECTOR_TIMES; t++) run[t] =
      load_sample(&call, channel, input, time + t);
  call.packed[vector] = pack(run);
}
