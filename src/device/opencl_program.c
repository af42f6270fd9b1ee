/* Building OpenCL programs from the embedded files, and launching their kernels. */
#include "core/error.h"
#include "device/cache.h"
#include "device/opencl_device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char OPTIONS[] = "-cl-std=CL1.2";

/* Writes a file with its #include "..." lines expanded: clBuildProgram would look on the disk. */
static ryle_status write_expanded(FILE *out, const char *path) {
  const char *line = NULL;
  for (int i = 0; i < embedded_file_count; i++)
    if (!strcmp(embedded_files[i].path, path)) line = embedded_files[i].text;
  if (!line) return FAIL(RYLE_DEVICE_FAILED, "the library has no kernel file %s", path);
  fprintf(out, "#line 1 \"%s\"\n", path);
  for (int number = 1; *line; number++) {
    int length = (int)strcspn(line, "\n");
    char included[256];
    if (sscanf(line, "#include \"%255[^\"]", included) == 1) {
      TRY(write_expanded(out, included));
      fprintf(out, "#line %d \"%s\"\n", number + 1, path);
    } else {
      fprintf(out, "%.*s\n", length, line);
    }
    line += length + (line[length] == '\n');
  }
  return RYLE_OK;
}

static ryle_status create_from_source(opencl_device *device, const char *path,
                                      const char *constants, cl_program *program) {
  char *text = NULL;
  size_t length;
  FILE *out = open_memstream(&text, &length);
  if (!out) return OUT_OF_MEMORY();
  fputs(constants, out);
  ryle_status status = write_expanded(out, path);
  if (fclose(out) != 0) status = OUT_OF_MEMORY();
  if (status == RYLE_OK) {
    int result;
    *program = cl.CreateProgramWithSource(device->context, 1, (const char **)&text, NULL, &result);
    status = opencl_check(result, "read a program");
  }
  free(text);
  return status;
}

static ryle_status build_failure(opencl_device *device, cl_program program, const char *path,
                                 int result) {
  size_t size = 0;
  cl.GetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
  char *log = calloc(size + 1, 1);
  if (!log) return OUT_OF_MEMORY();
  cl.GetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
  ryle_set_error("OpenCL could not build %s for %s (error %d): %s", path, device->base.name, result,
                 log);
  free(log);
  return RYLE_DEVICE_FAILED;
}

/* NULL if the cache has nothing that the driver accepts. */
static cl_program load_cached(opencl_device *device, cache_key key) {
  size_t size;
  void *binary = cache_read(key, &size);
  if (!binary) return NULL;
  cl_program program = cl.CreateProgramWithBinary(device->context, 1, &device->id, &size,
                                                  (const void **)&binary, NULL, NULL);
  free(binary);
  if (!program || cl.BuildProgram(program, 1, &device->id, OPTIONS, NULL, NULL) == CL_SUCCESS)
    return program;
  cl.ReleaseProgram(program);
  return NULL;
}

/* A program has a slot for the binary of each device in its context. */
static void save_cached(opencl_device *device, cl_program program, cache_key key) {
  enum { SLOTS = 64 };
  cl_device_id ids[SLOTS] = {0};
  size_t sizes[SLOTS] = {0};
  void *binaries[SLOTS] = {0};
  if (cl.GetProgramInfo(program, CL_PROGRAM_DEVICES, sizeof ids, (void *)ids, NULL) ||
      cl.GetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof sizes, sizes, NULL))
    return;
  for (int i = 0; i < SLOTS; i++) {
    if (ids[i] != device->id || !sizes[i]) continue;
    binaries[i] = malloc(sizes[i]);
    if (binaries[i] &&
        !cl.GetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binaries, (void *)binaries, NULL))
      cache_write(key, binaries[i], sizes[i]);
    free(binaries[i]);
    return;
  }
}

ryle_status opencl_program_load(ryle_device *base, const char *path,
                                const kernel_constants *constants, opencl_program *program) {
  opencl_device *device = as_opencl(base);
  if (constants->length >= sizeof constants->text)
    return FAIL(RYLE_UNSUPPORTED, "the constants of %s are too long", path);
  cache_key key = cache_key_from(
      (const char *[]){path, constants->text, OPTIONS, base->model, base->software, NULL});
  *program = (opencl_program){base, load_cached(device, key)};
  if (program->handle) return RYLE_OK;

  cl_program built = NULL;
  TRY(create_from_source(device, path, constants->text, &built));
  program->handle = built;
  int result = cl.BuildProgram(built, 1, &device->id, OPTIONS, NULL, NULL);
  if (result != CL_SUCCESS) return build_failure(device, built, path, result);
  /* Asked for a binary, PoCL compiles each kernel a second time. It has a cache of its own. */
  if (!device->limits.is_cpu) save_cached(device, built, key);
  return RYLE_OK;
}

void opencl_program_free(opencl_program *program) {
  if (program->handle) cl.ReleaseProgram(program->handle);
}

ryle_status opencl_kernel_find(const opencl_program *program, const char *name, int items,
                               opencl_kernel *kernel) {
  int result;
  *kernel =
      (opencl_kernel){program->device, cl.CreateKernel(program->handle, name, &result), items};
  return opencl_check(result, "find a kernel");
}

void opencl_kernel_free(opencl_kernel *kernel) {
  if (kernel->handle) cl.ReleaseKernel(kernel->handle);
}

static int enqueue(const opencl_kernel *kernel, cl_command_queue queue, int64_t groups,
                   const opencl_location *locations, const opencl_arguments *arguments) {
  uint32_t index = 0;
  int result = CL_SUCCESS;
  for (int i = 0; i < arguments->span_count && !result; i++) {
    int64_t offset = (int64_t)locations[i].offset;
    result = cl.SetKernelArg(kernel->handle, index++, sizeof(cl_mem), &locations[i].buffer);
    if (!result) result = cl.SetKernelArg(kernel->handle, index++, sizeof offset, &offset);
  }
  for (int i = 0; i < arguments->integer_count && !result; i++)
    result = cl.SetKernelArg(kernel->handle, index++, sizeof(int64_t), &arguments->integers[i]);
  if (result) return result;
  size_t items = (size_t)kernel->items, all_items = (size_t)groups * items;
  return cl.EnqueueNDRangeKernel(queue, kernel->handle, 1, NULL, &all_items, &items, 0, NULL, NULL);
}

ryle_status opencl_launch(const opencl_kernel *kernel, ryle_stream stream, int64_t groups,
                          const opencl_arguments *arguments) {
  opencl_device *device = as_opencl(kernel->device);
  cl_command_queue queue;
  TRY(opencl_queue(device, stream, &queue));
  opencl_location locations[OPENCL_MOST_SPANS] = {0};
  for (int i = 0; i < arguments->span_count; i++)
    if (arguments->spans[i].address) TRY(opencl_locate(device, arguments->spans[i], &locations[i]));
  pthread_mutex_lock(&device->lock);
  int result = enqueue(kernel, queue, groups, locations, arguments);
  pthread_mutex_unlock(&device->lock);
  TRY(opencl_check(result, "launch a kernel"));
  return opencl_check(cl.Flush(queue), "flush a queue");
}
