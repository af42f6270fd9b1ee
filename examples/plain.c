/* Correlating with no GPU toolkit: Ryle allocates and copies. It uses a CUDA GPU if there is one,
 * else the CPU, or the device that the first argument names. */
#include "example.h"

int main(int argc, char **argv) {
  ryle_device *device;
  ryle_correlator *correlator;
  check(ryle_device_open(argc > 1 ? argv[1] : "auto", &device));
  check(ryle_correlator_create(device, &config, &correlator));

  void *in, *out;
  check(ryle_alloc(device, sizeof samples, &in));
  check(ryle_alloc(device, sizeof visibilities, &out));

  make_samples();
  ryle_correlator_args args = {.size = sizeof args, .samples = in, .visibilities = out};
  check(ryle_upload(device, NULL, in, samples, sizeof samples));
  check(ryle_correlator_run(correlator, NULL, &args));
  check(ryle_download(device, NULL, visibilities, out, sizeof visibilities));
  check(ryle_stream_finish(device, NULL));

  ryle_free(device, in);
  ryle_free(device, out);
  ryle_correlator_destroy(correlator);
  ryle_device_close(device);
  return check_visibilities(1);
}
