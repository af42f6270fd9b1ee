/* The OpenCL device with the caller's own objects. `ryle selftest` checks the kernels. */
#include "support.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <pthread.h>

static cl_device_id id;
static cl_context context;

static int open_in_own_context(void **state) {
  cl_platform_id platform;
  assert_int_equal(clGetPlatformIDs(1, &platform, NULL), CL_SUCCESS);
  assert_int_equal(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &id, NULL), CL_SUCCESS);
  context = clCreateContext(NULL, 1, &id, NULL, NULL, NULL);
  assert_ok(ryle_device_from_opencl(context, NULL, (ryle_device **)state));
  clReleaseContext(context); /* the device keeps it */
  return 0;
}

static void an_address_is_a_buffer_and_an_offset(void **state) {
  char text[] = "0123456789", *address, *own;
  cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 10, text, NULL);
  assert_ok(ryle_opencl_address(*state, buffer, (void **)&address));
  clReleaseMemObject(buffer);
  assert_ok(ryle_alloc(*state, 4, (void **)&own));
  assert_ok(ryle_upload(*state, NULL, own + 1, "abc", 3));
  assert_ok(ryle_copy(*state, NULL, address + 7, own + 1, 3));
  assert_ok(ryle_fill(*state, NULL, address + 2, '-', 3));
  assert_ok(ryle_download(*state, NULL, text, address + 1, 9));
  assert_ok(ryle_stream_finish(*state, NULL));
  assert_string_equal(text, "1---56abc9");

  assert_fails(ryle_fill(*state, NULL, address + 7, 0, 4), RYLE_INVALID, "ends after 3");
  assert_fails(ryle_fill(*state, NULL, text, 0, 1), RYLE_INVALID, "ryle_opencl_address");
  ryle_free(*state, address);
  assert_fails(ryle_fill(*state, NULL, address, 0, 1), RYLE_INVALID, "not memory of opencl");
  ryle_free(*state, own);
}

static void unsuitable_requests_are_refused(void **state) {
  void *memory;
  assert_fails(ryle_alloc(*state, INT64_C(1) << 50, &memory), RYLE_NO_MEMORY, "at most");

  cl_context other = clCreateContext(NULL, 1, &id, NULL, NULL, NULL);
  cl_mem foreign = clCreateBuffer(other, CL_MEM_READ_WRITE, 16, NULL, NULL);
  assert_fails(ryle_opencl_address(*state, foreign, &memory), RYLE_INVALID, "another cl_context");
  clReleaseMemObject(foreign);
  clReleaseContext(other);

  cl_command_queue unordered =
      clCreateCommandQueue(context, id, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
  assert_ok(ryle_alloc(*state, 16, &memory));
  if (unordered) { /* a driver need not have them */
    assert_fails(ryle_fill(*state, unordered, memory, 0, 16), RYLE_UNSUPPORTED, "in-order");
    clReleaseCommandQueue(unordered);
  }
  ryle_free(*state, memory);
}

/* The first queue is held at a gate while the second is told to wait for it. */
static void events_order_and_time_queues(void **state) {
  ryle_device *device = *state;
  ryle_stream first, second;
  ryle_event *start, *stop;
  uint8_t *memory, *pinned;
  assert_ok(ryle_stream_create(device, &first));
  assert_ok(ryle_stream_create(device, &second));
  assert_ok(ryle_event_create(device, &start));
  assert_ok(ryle_event_create(device, &stop));
  assert_ok(ryle_alloc(device, 1 << 20, (void **)&memory));
  assert_ok(ryle_alloc_host(device, 1, (void **)&pinned));
  assert_ok(ryle_stream_await(device, second, stop));
  assert_ok(ryle_event_finish(device, stop));

  cl_event gate = clCreateUserEvent(context, NULL);
  assert_int_equal(clEnqueueBarrierWithWaitList(first, 1, &gate, NULL), CL_SUCCESS);
  assert_ok(ryle_event_record(device, first, start));
  assert_ok(ryle_fill(device, first, memory, 77, 1 << 20));
  assert_ok(ryle_event_record(device, first, stop));
  assert_ok(ryle_stream_await(device, second, stop));
  assert_ok(ryle_download(device, second, pinned, memory + 12345, 1));
  clSetUserEventStatus(gate, CL_COMPLETE);
  assert_ok(ryle_stream_finish(device, second));
  assert_int_equal(*pinned, 77);
  double seconds = 0;
  assert_ok(ryle_event_seconds(device, start, stop, &seconds));
  assert_true(seconds > 0);

  clReleaseEvent(gate);
  ryle_free_host(device, pinned);
  ryle_free(device, memory);
  ryle_event_destroy(device, start);
  ryle_event_destroy(device, stop);
  ryle_stream_destroy(device, first);
  ryle_stream_destroy(device, second);
}

enum { THREADS = 4, TIMES = 16, RUNS = 50 };

typedef struct {
  ryle_device *device;
  ryle_correlator *correlator;
  uint8_t value;
  int32_t sum[2];
  bool failed;
} worker;

static void *correlate_repeatedly(void *argument) {
  worker *self = argument;
  ryle_device *device = self->device;
  ryle_stream stream = NULL;
  self->failed = ryle_stream_create(device, &stream);
  ryle_correlator_args args = {.size = sizeof args};
  self->failed |= ryle_alloc(device, sizeof self->sum, &args.visibilities);
  for (int run = 0; run < RUNS && !self->failed; run++, args.add = true) {
    void *samples = NULL;
    self->failed = ryle_alloc(device, 2 * TIMES, &samples) ||
                   ryle_fill(device, stream, samples, self->value, 2 * TIMES);
    args.samples = samples;
    self->failed |= ryle_correlator_run(self->correlator, stream, &args);
    ryle_free(device, samples);
  }
  self->failed |= ryle_download(device, stream, self->sum, args.visibilities, sizeof self->sum) ||
                  ryle_stream_finish(device, stream);
  ryle_free(device, args.visibilities);
  ryle_stream_destroy(device, stream);
  return NULL;
}

static void threads_share_a_correlator_without_scratch(void **state) {
  ryle_correlator_config config = {.size = sizeof config,
                                   .type = RYLE_CI8,
                                   .receivers = 1,
                                   .times = TIMES,
                                   .variant = "opencl-plain"};
  ryle_correlator *correlator;
  assert_ok(ryle_correlator_create(*state, &config, &correlator));
  pthread_t threads[THREADS];
  worker workers[THREADS];
  for (int i = 0; i < THREADS; i++) {
    workers[i] = (worker){.device = *state, .correlator = correlator, .value = (uint8_t)(i + 1)};
    assert_int_equal(pthread_create(&threads[i], NULL, correlate_repeatedly, &workers[i]), 0);
  }
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  for (int i = 0; i < THREADS; i++) {
    assert_false(workers[i].failed);
    assert_int_equal(workers[i].sum[0], 2 * (i + 1) * (i + 1) * TIMES * RUNS);
  }

  void *memory;
  assert_ok(ryle_alloc(*state, 2 * TIMES - 1, &memory));
  ryle_correlator_args args = {.size = sizeof args, .samples = memory, .visibilities = memory};
  assert_fails(ryle_correlator_run(correlator, NULL, &args), RYLE_INVALID, "samples needs 32");
  ryle_free(*state, memory);
  ryle_correlator_destroy(correlator);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(an_address_is_a_buffer_and_an_offset),
      cmocka_unit_test(unsuitable_requests_are_refused),
      cmocka_unit_test(events_order_and_time_queues),
      cmocka_unit_test(threads_share_a_correlator_without_scratch),
  };
  return cmocka_run_group_tests(tests, open_in_own_context, close_device);
}
