/* Delay-and-sum without tensor cores: a thread has one pixel, and a group of frames. */
#include "delay_sum/cuda/echoes.cuh"
#include "kernels/vector.cuh"

static_assert(FRAMES < 32, "place_of_frame would reorder the frames");

extern "C" __global__ void sum_echoes(const delay_sum_call call) {
  Pixel pixel = pixel_of(call, threadIdx.x % 32);
  float2 sums[FRAMES] = {};
  const auto *row =
      (const Vector<unsigned, FRAMES> *)call.rows + (long long)blockIdx.y * TRACES * ROW_LENGTH;
  for (int wave = 0; wave < WAVES; wave++) {
    wave_arrival arrival = wave_at<1>(call, wave, pixel);
    for (int element = 0; element < ELEMENTS; element++, row += ROW_LENGTH) {
      Echo echo = echo_of(call, pixel, arrival, element_at(call, element));
      if (echo.weight == 0) continue;
      float weights[MOST_TAPS];
      tap_weights(TAPS, echo.fraction(), weights);
      float2 phasor = echo.phasor(call.turns);
#pragma unroll
      for (int tap = 0; tap < TAPS; tap++) {
        Vector<unsigned, FRAMES> words = row[echo.first_tap() + tap];
        float real = weights[tap] * phasor.x, imag = weights[tap] * phasor.y;
#pragma unroll
        for (int i = 0; i < FRAMES; i++) {
          float2 iq = unpack_halves(words[i]);
          sums[i].x = fmaf(real, iq.x, fmaf(-imag, iq.y, sums[i].x));
          sums[i].y = fmaf(real, iq.y, fmaf(imag, iq.x, sums[i].y));
        }
      }
    }
  }
#pragma unroll
  for (int i = 0; i < FRAMES; i++) {
    int frame = blockIdx.y * FRAMES + i;
    if (frame >= call.frames || pixel.index < 0) break;
    float scale = frame_scale(call, frame, true);
    ((float2 *)call.images)[(long long)frame * call.pixels + pixel.index] = {scale * sums[i].x,
                                                                             scale * sums[i].y};
  }
}
