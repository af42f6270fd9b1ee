/* Devices, their memory and streams, and the variants that run on them.
 *
 * Blocks work on the caller's memory and stream. The helpers here serve programs that use no GPU
 * toolkit of their own. A device may be shared by threads, and must outlive what is made on it. */
#ifndef RYLE_DEVICE_H
#define RYLE_DEVICE_H

#include <ryle/status.h>

typedef struct ryle_device ryle_device;
typedef struct ryle_event ryle_event;

/* A cudaStream_t, CUstream or cl_command_queue. NULL is the device's default stream. On the CPU
 * there are no streams, and each call has finished when it returns. */
typedef void *ryle_stream;

typedef enum { RYLE_CPU = 1, RYLE_CUDA = 2, RYLE_OPENCL = 3 } ryle_device_kind;

typedef struct {
  size_t size;
  ryle_device_kind kind;
  int32_t architecture;  /* an NVIDIA GPU's compute capability, 90 for 9.0; otherwise 0 */
  const char *name;      /* as ryle_device_open takes it; the strings live as long as the device */
  const char *model;     /* as the maker calls it */
  const char *software;  /* driver and compiler versions, or the instruction sets in use */
  int64_t memory_bytes;  /* in all, not what is free */
  int64_t compute_units; /* multiprocessors, or CPU threads */
} ryle_device_info;

/* Opens "cpu", "cuda[:N]", "opencl[:N]" or "auto[:N]". "auto" and NULL take the first usable CUDA
 * device from Volta on, else the CPU, with a warning for each GPU that they pass over. "auto:N"
 * takes those GPUs in turn, as N counts up. CUDA devices use the primary context, as the CUDA
 * runtime does. On the CPU, each call computes on OpenMP's threads.
 *
 * "cuda:sm_80" and the like need no GPU: blocks made on them compile their kernels for that
 * architecture, into the cache, and cannot run. */
RYLE_API ryle_status ryle_device_open(const char *name, ryle_device **device);

/* Makes a device in the caller's CUcontext, or in the thread's current one if NULL. */
RYLE_API ryle_status ryle_device_from_cuda(void *context, ryle_device **device);

/* Makes a device in the caller's cl_context. A NULL cl_device_id is the context's first. */
RYLE_API ryle_status ryle_device_from_opencl(void *context, void *device_id, ryle_device **device);

RYLE_API void ryle_device_close(ryle_device *device);
RYLE_API ryle_status ryle_device_describe(const ryle_device *device, ryle_device_info *info);

/* Counts the devices of a kind. A missing driver gives 0; a broken one is a failure. */
RYLE_API ryle_status ryle_device_count(ryle_device_kind kind, int *count);

/* The energy that the device has used since some fixed moment, or RYLE_UNSUPPORTED. */
RYLE_API ryle_status ryle_device_energy(ryle_device *device, double *joules);

/* Times a CUDA device's fastest products, with no loads or stores, and waits for the stream. `bits`
 * is 1, 4 or 8 for integers and 16 or 32 for floats. A real multiply-add counts as 2. */
RYLE_API ryle_status ryle_device_time_products(ryle_device *device, ryle_stream stream, int bits,
                                               double *operations_per_second);

/* Device memory, aligned to 128 bytes or more, and host memory that copies can overlap with. */
RYLE_API ryle_status ryle_alloc(ryle_device *device, int64_t bytes, void **memory);
RYLE_API void ryle_free(ryle_device *device, void *memory);
RYLE_API ryle_status ryle_alloc_host(ryle_device *device, int64_t bytes, void **memory);
RYLE_API void ryle_free_host(ryle_device *device, void *memory);

/* Pins the caller's own host memory, and gives the address at which a CUDA device reads it. That
 * differs on some systems, such as WSL2; ryle_pin fails there. On the CPU these do nothing. */
RYLE_API ryle_status ryle_pin_mapped(ryle_device *device, void *memory, int64_t bytes,
                                     void **address);
RYLE_API ryle_status ryle_pin(ryle_device *device, void *memory, int64_t bytes);
RYLE_API void ryle_unpin(ryle_device *device, void *memory);

/* Gives a cl_mem an address, which blocks take like any device pointer; add to it for an offset.
 * The host cannot read through it. The buffer is retained until ryle_free(address). */
RYLE_API ryle_status ryle_opencl_address(ryle_device *device, void *buffer, void **address);

/* These enqueue. Host memory must stay as it is until the stream has passed the copy. */
RYLE_API ryle_status ryle_upload(ryle_device *device, ryle_stream stream, void *to,
                                 const void *from, int64_t bytes);
RYLE_API ryle_status ryle_download(ryle_device *device, ryle_stream stream, void *to,
                                   const void *from, int64_t bytes);
RYLE_API ryle_status ryle_copy(ryle_device *device, ryle_stream stream, void *to, const void *from,
                               int64_t bytes);
RYLE_API ryle_status ryle_fill(ryle_device *device, ryle_stream stream, void *to, uint8_t value,
                               int64_t bytes);

/* A new stream is not ordered against any other, the default one included. */
RYLE_API ryle_status ryle_stream_create(ryle_device *device, ryle_stream *stream);
RYLE_API void ryle_stream_destroy(ryle_device *device, ryle_stream stream);
RYLE_API ryle_status ryle_stream_finish(ryle_device *device, ryle_stream stream);

/* An event marks a point in a stream. One that was never recorded counts as passed. */
RYLE_API ryle_status ryle_event_create(ryle_device *device, ryle_event **event);
RYLE_API void ryle_event_destroy(ryle_device *device, ryle_event *event);
RYLE_API ryle_status ryle_event_record(ryle_device *device, ryle_stream stream, ryle_event *event);
RYLE_API ryle_status ryle_stream_await(ryle_device *device, ryle_stream stream, ryle_event *event);
RYLE_API ryle_status ryle_event_finish(ryle_device *device, ryle_event *event);

/* Waits for `stop`, and gives the time since `start`. */
RYLE_API ryle_status ryle_event_seconds(ryle_device *device, ryle_event *start, ryle_event *stop,
                                        double *seconds);

/* FFTW's planner serves one thread at a time. Both libraries hold this lock while they make or
 * destroy a plan. A program that does so too, beside threads that call Ryle, must hold it then, and
 * call nothing else of Ryle's meanwhile. */
RYLE_API void ryle_fftw_lock(void);
RYLE_API void ryle_fftw_unlock(void);

/* One implementation of a block. A config's `variant` forces it by name. The strings are static. */
typedef struct {
  size_t size;
  const char *name;
  ryle_device_kind kind;
  const char *lacks; /* what the device lacks to run it, or NULL if nothing */
} ryle_variant_info;

#endif
