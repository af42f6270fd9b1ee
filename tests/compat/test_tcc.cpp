// The drop-in for TCC. For the CPU's turn, the linker wraps the call that finds the CUDA context.
#include <libtcc/Correlator.h>

#include <complex>
#include <functional>
#include <random>
#include <vector>

#include <ryle/ryle.h>
extern "C" {
#include "support.h"
}

static bool onCpu;

extern "C" ryle_status __real_ryle_device_from_cuda(void *context, ryle_device **device);
extern "C" ryle_status __wrap_ryle_device_from_cuda(void *context, ryle_device **device) {
  return onCpu ? ryle_device_open("cpu", device) : __real_ryle_device_from_cuda(context, device);
}

namespace {

ryle_device *useDevice(void **state) {
  ryle_device *device = static_cast<ryle_device *>(*state);
  ryle_device_info info{};
  info.size = sizeof info;
  assert_ok(ryle_device_describe(device, &info));
  onCpu = info.kind == RYLE_CPU;
  return device;
}

// Launches with cudawrappers' objects, and then adds `adds` times with plain handles.
template <typename Sum>
std::vector<Sum> launch(ryle_device *device, tcc::Correlator &correlator,
                        const std::vector<uint8_t> &samples, size_t sums, int adds = 0) {
  std::vector<Sum> result(sums);
  auto inBytes = static_cast<int64_t>(samples.size());
  auto outBytes = static_cast<int64_t>(sums * sizeof(Sum));
  void *in, *out;
  assert_ok(ryle_alloc(device, inBytes, &in));
  assert_ok(ryle_alloc(device, outBytes, &out));
  assert_ok(ryle_upload(device, nullptr, in, samples.data(), inBytes));
  assert_ok(ryle_fill(device, nullptr, out, 0x55, outBytes));
  cu::Stream stream(nullptr);
  cu::DeviceMemory input(reinterpret_cast<uintptr_t>(in)), output(reinterpret_cast<uintptr_t>(out));
  correlator.launchAsync(stream, output, input);
  for (int i = 0; i < adds; i++) correlator.launchAsync(nullptr, output.handle, input.handle, true);
  assert_ok(ryle_download(device, nullptr, result.data(), out, outBytes));
  assert_ok(ryle_stream_finish(device, nullptr));
  ryle_free(device, in);
  ryle_free(device, out);
  return result;
}

void givesTheResultOfTccsExample(void **state) {
  ryle_device *device = useDevice(state);
  const size_t receivers = 576, baselines = receivers * (receivers + 1) / 2, time = 6;
  std::vector<uint8_t> samples(receivers * 2 * 16 * 2);
  samples[174 * 64 + 2 * time] = 2, samples[174 * 64 + 2 * time + 1] = 3;
  samples[418 * 64 + 2 * time] = 4, samples[418 * 64 + 2 * time + 1] = 5;
  tcc::Correlator older(8, receivers, 1, 16, 2, 64);
  tcc::Correlator newer(cu::Device(0), tcc::i8, receivers, 1, 16, 2, 64);
  std::vector<int32_t> sums = launch<int32_t>(device, older, samples, baselines * 8);
  assert_true(sums[87745 * 8] == 23 && sums[87745 * 8 + 1] == -2);
  sums = launch<int32_t>(device, newer, samples, baselines * 8);
  assert_true(sums[87745 * 8] == 23 && sums[87745 * 8 + 1] == 2);
}

// Two launches on small whole numbers, whose sums every format holds exactly.
template <typename Sum>
void checkFormat(ryle_device *device, tcc::Format format, ryle_type type, size_t times) {
  const size_t receivers = 3, channels = 2, block = tcc::Correlator::nrTimesPerBlock(format);
  std::vector<float> values(channels * times * receivers * 4);
  std::minstd_rand random(times);
  for (float &value : values) value = static_cast<float>(random() % 16) - 8;
  std::vector<uint8_t> samples(values.size() * 16 / block);
  assert_ok(ryle_encode({type, RYLE_ENCODING_DEFAULT, 0}, values.data(), 0,
                        static_cast<int64_t>(values.size()), samples.data()));
  tcc::Correlator correlator(cu::Device(0), format, receivers, channels, times);
  std::vector<Sum> sums = launch<Sum>(device, correlator, samples, channels * 6 * 8, 1);

  auto x = [&](size_t channel, size_t time, size_t input) {
    size_t row = (channel * times + time) / block * receivers * 2 + input;
    const float *parts = &values[2 * (row * block + time % block)];
    return std::complex<double>(parts[0], parts[1]);
  };
  const Sum *got = sums.data();
  for (size_t channel = 0; channel < channels; channel++)
    for (size_t hi = 0; hi < receivers; hi++)
      for (size_t lo = 0; lo <= hi; lo++)
        for (size_t pols = 0; pols < 4; pols++, got += 2) {
          std::complex<double> sum;
          for (size_t t = 0; t < times; t++)
            sum += x(channel, t, 2 * lo + pols / 2) * conj(x(channel, t, 2 * hi + pols % 2));
          assert_true(std::complex<double>(got[0], got[1]) == 2.0 * sum);
        }
  assert_false(correlator.overflowed(nullptr));
}

void correlatesEachFormat(void **state) {
  ryle_device *device = useDevice(state);
  checkFormat<int32_t>(device, tcc::i4, RYLE_CI4, 96);
  checkFormat<int32_t>(device, tcc::Format::i8, RYLE_CI8, 48);
  checkFormat<float>(device, tcc::e4m3, RYLE_CE4M3, 48);
  checkFormat<float>(device, tcc::e5m2, RYLE_CE5M2, 48);
  checkFormat<float>(device, tcc::fp16, RYLE_CF16, 24);
}

void takesBuffersThatCouldOverflow(void **state) {
  ryle_device *device = useDevice(state);
  checkFormat<int32_t>(device, tcc::i8, RYLE_CI8, 130000);
  tcc::Correlator correlator(8, 1, 1, 65536);
  launch<int32_t>(device, correlator, std::vector<uint8_t>(65536 * 4, 0x80), 8);
  assert_true(correlator.overflowed(nullptr));
}

void takesEachFormOfConstructor(void **state) {
  useDevice(state);
  const cu::Device device(0);
  const uint64_t flops = 8 * 5 * 5 / 2 * 2 * 2 * 3 * 32;
  assert_int_equal(tcc::Correlator(device, tcc::i8, 5, 3, 32).FLOPS(), flops);
  assert_int_equal(tcc::Correlator(0, tcc::i8, 5U, 3L, 32, 2).FLOPS(), flops);
  assert_int_equal(tcc::Correlator(device, tcc::i8, 5, 3, 32, 2, 48, "", true).FLOPS(), flops);
  assert_int_equal(tcc::Correlator(device, tcc::i8, 5, 3, 32, 1).FLOPS(), flops / 4);
  tcc::Correlator original(4, 5, 3, 32, 2, 32, "");
  original = tcc::Correlator(original);
  assert_int_equal(original.FLOPS(), flops);
}

void assertThrows(const char *words, const std::function<void()> &call) {
  std::string message = "no exception";
  try {
    call();
  } catch (const std::exception &error) {
    message = error.what();
  }
  require(message.find(words) != std::string::npos, "%s", message.c_str());
}

void throwsWhatIsWrong(void **state) {
  useDevice(state);
  const cu::Device device(0);
  assertThrows("sum_type, products", [] { tcc::Correlator(8, 4, 1, 16, 2, 64, "store()"); });
  assertThrows("sum_type", [&] { tcc::Correlator(device, tcc::i8, 4, 1, 16, 2, 64, "store()"); });
  assertThrows("nrBits is 12", [] { tcc::Correlator(12, 4, 1, 16); });
  assertThrows("receivers is 0", [] { tcc::Correlator(8, 0, 1, 16); });
  assertThrows("polarizations is 3", [] { tcc::Correlator(8, 4, 1, 16, 3); });
  assertThrows("samples is NULL", [] { tcc::Correlator(8, 4, 1, 16).launchAsync(nullptr, 16, 0); });
}

} // namespace

int main() {
  const CMUnitTest tests[] = {
      cmocka_unit_test(givesTheResultOfTccsExample),
      cmocka_unit_test(correlatesEachFormat),
      cmocka_unit_test(takesBuffersThatCouldOverflow),
      cmocka_unit_test(takesEachFormOfConstructor),
      cmocka_unit_test(throwsWhatIsWrong),
  };
  if (!gpu_expected()) print_message("There is no GPU, so the tests on CUDA are skipped.\n");
  return run_on_each_device(tests);
}
