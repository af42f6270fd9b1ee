"""Times the dedisp cases of `ryle bench` beside a plain chain round cuFFT. It needs CuPy.

    python bench/dedisperser_cufft.py [CASE[:SETTING=VALUE...]...]

The chain has five steps in fp32: unpacking, FFT, chirp, inverse FFT, and power summed over 16
samples. It follows a case's `length` and `samples`. A tenth of each segment is overlap.
"""

import cupy  # type: ignore[import-not-found]
import numpy as np
from beside import compare, median_ms
from cupy.cuda import cufft  # type: ignore[import-not-found]

SUMMED, THREADS = 16, 256

# A thread takes two samples, so that it moves 16 bytes. A row of blocks takes a segment.
KERNELS = r"""
#define PAIR (blockIdx.x * blockDim.x + threadIdx.x)
#define ROW ((long long)blockIdx.y)

extern "C" __global__ void unpack(const char4 *samples, float4 *x, int pairs, int kept_pairs) {
  char4 codes = samples[ROW * kept_pairs + PAIR];
  x[ROW * pairs + PAIR] = make_float4(codes.x, codes.y, codes.z, codes.w);
}

extern "C" __global__ void chirp(const float4 *table, float4 *x, int pairs, int kept_pairs) {
  float4 a = x[ROW * pairs + PAIR], h = table[PAIR];
  x[ROW * pairs + PAIR] = make_float4(a.x * h.x - a.y * h.y, a.x * h.y + a.y * h.x,
                                      a.z * h.z - a.w * h.w, a.z * h.w + a.w * h.z);
}

extern "C" __global__ void detect(float *powers, const float4 *x, int pairs, int kept_pairs) {
  bool kept = PAIR < kept_pairs;
  float4 a = kept ? x[ROW * pairs + PAIR] : make_float4(0, 0, 0, 0);
  float sum = a.x * a.x + a.y * a.y + a.z * a.z + a.w * a.w;
  for (int apart = 1; apart < 8; apart *= 2) sum += __shfl_xor_sync(~0u, sum, apart);
  if (kept && PAIR % 8 == 0) powers[(ROW * kept_pairs + PAIR) / 8] = sum;
}
"""


def chain_rate(settings: dict[str, str]) -> float:
    length = int(settings["length"])
    segments, kept = int(settings["samples"]) // length, length * 9 // 10 // SUMMED * SUMMED
    random = np.random.default_rng(0)
    codes = random.integers(-127, 128, ((segments - 1) * kept + length, 2), np.int8)
    response = (np.exp(2j * np.pi * random.random(length)) / length).astype(np.complex64)
    samples, table = cupy.asarray(codes), cupy.asarray(response)
    x = cupy.empty((segments, length), cupy.complex64)
    powers = cupy.empty((segments, kept // SUMMED), cupy.float32)
    plan = cufft.Plan1d(length, cufft.CUFFT_C2C, segments)
    module = cupy.RawModule(code=KERNELS)
    unpack, chirp, detect = map(module.get_function, ("unpack", "chirp", "detect"))
    launch = (length // 2 // THREADS, segments), (THREADS,)
    common = x, np.int32(length // 2), np.int32(kept // 2)

    def run() -> None:
        unpack(*launch, (samples, *common))
        plan.fft(x, x, cufft.CUFFT_FORWARD)
        chirp(*launch, (table, *common))
        plan.fft(x, x, cufft.CUFFT_INVERSE)
        detect(*launch, (powers, *common))

    ms = median_ms(run)
    last = length * np.fft.ifft(np.fft.fft(codes[-length:] @ np.array([1, 1j])) * response)
    expected = (abs(last[:kept]) ** 2).reshape(-1, SUMMED).sum(1)
    if not np.allclose(powers[-1].get(), expected, rtol=1e-4):
        raise SystemExit("the chain gave wrong powers")
    return segments * length / ms / 1e6


if __name__ == "__main__":
    compare("cuFFT", ["dedisp-f32", "dedisp-f16"], chain_rate)
