"""Times the beam-f16 cases of `ryle bench` beside cuBLAS. It needs CuPy.

    python bench/beamformer_cublas.py [CASE[:SETTING=VALUE...]...]

cuBLAS gets one real product in fp16 with fp32 output, in which each weight (c, d) is the matrix
[c -d; d c] already, and the quicker of two orders of its output. It forms no powers.
"""

import ctypes
from ctypes import byref, c_float, c_longlong, c_void_p

import cupy  # type: ignore[import-not-found]
from beside import compare, median_ms

CASES = ["beam-f16-8192", "beam-f16-lofar512", "beam-f16-lofar48"]
AS_IT_IS, TRANSPOSED = 0, 1
REAL_F32, REAL_F16, COMPUTE_F32, ANY_ALGORITHM = 0, 2, 68, -1


class Cublas:
    def __init__(self) -> None:
        self.handle = c_void_p(cupy.cuda.device.get_cublas_handle())  # which loads the library
        self.library = ctypes.CDLL(f"libcublas.so.{cupy.cuda.runtime.runtimeGetVersion() // 1000}")

    def multiply(self, rows: cupy.ndarray, columns: cupy.ndarray, output: cupy.ndarray) -> None:
        """output[batch][i][j] = the sum over k of rows[batch][i][k] columns[batch][j][k]."""
        batch, height, depth = rows.shape
        width = columns.shape[1]
        status = self.library.cublasGemmStridedBatchedEx(
            *(self.handle, TRANSPOSED, AS_IT_IS, width, height, depth, byref(c_float(1))),
            *(c_void_p(columns.data.ptr), REAL_F16, depth, c_longlong(width * depth)),
            *(c_void_p(rows.data.ptr), REAL_F16, depth, c_longlong(height * depth)),
            byref(c_float(0)),
            *(c_void_p(output.data.ptr), REAL_F32, width, c_longlong(height * width)),
            *(batch, COMPUTE_F32, ANY_ALGORITHM),
        )
        if status:
            raise SystemExit(f"cublasGemmStridedBatchedEx failed with status {status}")


def uniform(*shape: int) -> cupy.ndarray:
    return cupy.random.uniform(-127, 127, shape, cupy.float32).astype(cupy.float16)


def time_product(cublas: Cublas, rows: cupy.ndarray, columns: cupy.ndarray) -> float:
    output = cupy.empty((len(rows), rows.shape[1], columns.shape[1]), cupy.float32)
    ms = median_ms(lambda: cublas.multiply(rows, columns, output))
    terms = rows[-1, -1].get().astype(float) * columns[-1, 0].get().astype(float)
    if not abs(output[-1, -1, 0].get() - terms.sum()) <= 1e-4 * abs(terms).sum():
        raise SystemExit("cuBLAS gave a wrong sum")
    return ms


def cublas_rate(cublas: Cublas, settings: dict[str, str]) -> float:
    batch = int(settings.get("channels", 1)) * int(settings.get("pols", 1))
    beams, times, receivers = (int(settings[name]) for name in ("beams", "times", "receivers"))
    weights = uniform(batch, 2 * beams, 2 * receivers)
    samples = uniform(batch, times, 2 * receivers)
    ms = min(time_product(cublas, weights, samples), time_product(cublas, samples, weights))
    return 8 * batch * beams * times * receivers / ms / 1e9


if __name__ == "__main__":
    compare("cuBLAS", CASES, lambda settings: cublas_rate(Cublas(), settings))
