// A program as one writes it for TCC, with the CUDA runtime. Nothing in it names Ryle.
#include <libtcc/Correlator.h>

#include <complex>
#include <cuda_runtime_api.h>
#include <iostream>

namespace {

constexpr unsigned receivers = 576, channels = 4, times = 64, block = 16;
constexpr unsigned lo = 174, hi = 418, baseline = hi * (hi + 1) / 2 + lo;

using Samples = int8_t[channels][times / block][receivers][2][block][2];
using Visibilities = int32_t[channels][receivers * (receivers + 1) / 2][2][2][2];

void check(cudaError_t result) {
  if (result != cudaSuccess) throw std::runtime_error(cudaGetErrorString(result));
}

template <typename Array> Array &allocateZeros() {
  void *memory;
  check(cudaMallocManaged(&memory, sizeof(Array)));
  check(cudaMemset(memory, 0, sizeof(Array)));
  check(cudaDeviceSynchronize());
  return *static_cast<Array *>(memory);
}

bool run() {
  check(cudaSetDevice(0));
  Samples &samples = allocateZeros<Samples>();
  Visibilities &visibilities = allocateZeros<Visibilities>();
  int8_t *first = samples[3][2][lo][0][6], *second = samples[3][2][hi][0][6];
  first[0] = 2, first[1] = 3;
  second[0] = 4, second[1] = 5;

  auto product = [&](tcc::Correlator correlator) {
    correlator.launchAsync(nullptr, (CUdeviceptr)visibilities, (CUdeviceptr)samples);
    check(cudaDeviceSynchronize());
    const int32_t *sum = visibilities[3][baseline][0][0];
    return std::complex<double>(sum[0], sum[1]);
  };
  auto older = product(tcc::Correlator(8, receivers, channels, times));
  auto newer = product(tcc::Correlator(cu::Device(0), tcc::i8, receivers, channels, times));
  std::cout << "baseline " << baseline << ": " << older << " in the older form, " << newer
            << " in the newer\n";
  return older == std::complex<double>(23, -2) && newer == conj(older);
}

} // namespace

int main() {
  try {
    return run() ? EXIT_SUCCESS : EXIT_FAILURE;
  } catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return EXIT_FAILURE;
  }
}
