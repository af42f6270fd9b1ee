/* Correlating on the CUDA runtime's memory and stream, with the call captured in a graph. */
#include "example.h"

#include <cuda_runtime_api.h>

enum { RUNS = 3 };

int main(void) {
  ryle_device *device;
  ryle_correlator *correlator;
  CHECK_API(cudaSetDevice(0));
  check(ryle_device_open("cuda:0", &device)); /* in the primary context, which the runtime uses */
  check(ryle_correlator_create(device, &config, &correlator));

  cudaStream_t stream;
  void *in, *out;
  CHECK_API(cudaStreamCreate(&stream));
  CHECK_API(cudaMalloc(&in, sizeof samples));
  CHECK_API(cudaMalloc(&out, sizeof visibilities));

  cudaGraph_t graph;
  cudaGraphExec_t executable;
  ryle_correlator_args args = {
      .size = sizeof args, .samples = in, .visibilities = out, .add = true};
  CHECK_API(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  check(ryle_correlator_run(correlator, stream, &args));
  CHECK_API(cudaStreamEndCapture(stream, &graph));
  CHECK_API(cudaGraphInstantiateWithFlags(&executable, graph, 0));

  make_samples();
  CHECK_API(cudaMemcpyAsync(in, samples, sizeof samples, cudaMemcpyHostToDevice, stream));
  CHECK_API(cudaMemsetAsync(out, 0, sizeof visibilities, stream));
  for (int run = 0; run < RUNS; run++) CHECK_API(cudaGraphLaunch(executable, stream));
  CHECK_API(
      cudaMemcpyAsync(visibilities, out, sizeof visibilities, cudaMemcpyDeviceToHost, stream));
  CHECK_API(cudaStreamSynchronize(stream));

  cudaGraphExecDestroy(executable);
  cudaGraphDestroy(graph);
  cudaFree(in);
  cudaFree(out);
  cudaStreamDestroy(stream);
  ryle_correlator_destroy(correlator);
  ryle_device_close(device);
  return check_visibilities(RUNS);
}
