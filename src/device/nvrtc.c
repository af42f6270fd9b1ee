#include "device/nvrtc.h"

#include "core/error.h"
#include "core/integers.h"
#include "device/cache.h"
#include "device/library.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_ARCHITECTURES = 128, MOST_FILES = 256 };

struct nvrtc_compiler {
  int major; /* 0 if the library is absent */
  bool tried;
  char name[32];
  int (*version)(int *major, int *minor);
  int (*architecture_count)(int *count);
  int (*architectures)(int *architectures);
  int (*create)(void **program, const char *source, const char *name, int header_count,
                const char *const *headers, const char *const *header_names);
  int (*destroy)(void **program);
  int (*compile)(void *program, int option_count, const char *const *options);
  int (*log_size)(void *program, size_t *size);
  int (*log)(void *program, char *log);
  int (*cubin_size)(void *program, size_t *size);
  int (*cubin)(void *program, void *cubin);
};

static void bind(nvrtc_compiler *nvrtc, void *library) {
  const library_symbol symbols[] = {
      {"nvrtcVersion", &nvrtc->version},
      {"nvrtcGetNumSupportedArchs", &nvrtc->architecture_count},
      {"nvrtcGetSupportedArchs", &nvrtc->architectures},
      {"nvrtcCreateProgram", &nvrtc->create},
      {"nvrtcDestroyProgram", &nvrtc->destroy},
      {"nvrtcCompileProgram", &nvrtc->compile},
      {"nvrtcGetProgramLogSize", &nvrtc->log_size},
      {"nvrtcGetProgramLog", &nvrtc->log},
      {"nvrtcGetCUBINSize", &nvrtc->cubin_size},
      {"nvrtcGetCUBIN", &nvrtc->cubin},
  };
  int minor = 0;
  if (!library || library_bind(library, symbols, COUNT_OF(symbols))) return;
  nvrtc->version(&nvrtc->major, &minor);
  snprintf(nvrtc->name, sizeof nvrtc->name, "NVRTC %d.%d", nvrtc->major, minor);
}

static bool knows(const nvrtc_compiler *nvrtc, int architecture) {
  int count = 0, known[MOST_ARCHITECTURES];
  if (nvrtc->architecture_count(&count) || count > MOST_ARCHITECTURES ||
      nvrtc->architectures(known))
    return false;
  for (int i = 0; i < count; i++)
    if (known[i] == architecture) return true;
  return false;
}

ryle_status nvrtc_find(int architecture, int driver_major, const nvrtc_compiler **compiler) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  static nvrtc_compiler candidates[3];
  const char *named = getenv("RYLE_NVRTC");
  const char *files[] = {named, "libnvrtc.so.13", "libnvrtc.so.12"};
  *compiler = NULL;
  pthread_mutex_lock(&lock);
  for (int i = named && *named ? 0 : 1; i < COUNT_OF(files) && !*compiler; i++) {
    nvrtc_compiler *nvrtc = &candidates[i];
    if (!nvrtc->tried) bind(nvrtc, library_open_cuda(files[i]));
    nvrtc->tried = true;
    if (nvrtc->major && nvrtc->major <= driver_major && knows(nvrtc, architecture))
      *compiler = nvrtc;
  }
  pthread_mutex_unlock(&lock);
  if (*compiler) return RYLE_OK;
  return FAIL(RYLE_UNSUPPORTED,
              "found no NVRTC that compiles for sm_%d: install libnvrtc.so.%d, or set RYLE_NVRTC "
              "to its path",
              architecture, architecture < 75 || driver_major < 13 ? 12 : 13);
}

const char *nvrtc_name(const nvrtc_compiler *compiler) { return compiler->name; }

static ryle_status report_log(const nvrtc_compiler *nvrtc, void *program, const char *path,
                              ryle_status status) {
  size_t size = 0;
  nvrtc->log_size(program, &size);
  char *log = calloc(size + 1, 1);
  if (!log) return OUT_OF_MEMORY();
  nvrtc->log(program, log);
  ryle_set_error("%s could not compile %s: %s", nvrtc->name, path, log);
  free(log);
  return status;
}

static ryle_status take_cubin(const nvrtc_compiler *nvrtc, void *program, void **cubin,
                              size_t *size) {
  if (nvrtc->cubin_size(program, size) || !*size)
    return FAIL(RYLE_DEVICE_FAILED, "%s made no binary", nvrtc->name);
  *cubin = malloc(*size);
  if (!*cubin) return OUT_OF_MEMORY();
  nvrtc->cubin(program, *cubin);
  return RYLE_OK;
}

static ryle_status build(const nvrtc_compiler *nvrtc, const char *source, const char *path,
                         const char *user_source, const char *const options[static 2], void **cubin,
                         size_t *size) {
  const char *names[MOST_FILES] = {"user_source.cuh"}, *texts[MOST_FILES] = {user_source};
  int count = 1;
  for (int i = 0; i < embedded_file_count && count < MOST_FILES; i++, count++) {
    names[count] = embedded_files[i].path;
    texts[count] = embedded_files[i].text;
  }
  void *program;
  if (nvrtc->create(&program, source, "constants.cu", count, texts, names)) return OUT_OF_MEMORY();
  ryle_status status =
      nvrtc->compile(program, 2, options)
          ? report_log(nvrtc, program, path, *user_source ? RYLE_INVALID : RYLE_DEVICE_FAILED)
          : take_cubin(nvrtc, program, cubin, size);
  nvrtc->destroy(&program);
  return status;
}

ryle_status nvrtc_compile(const nvrtc_compiler *compiler, int architecture, const char *path,
                          const kernel_constants *constants, const char *user_source,
                          void **cubin) {
  if (constants->length >= sizeof constants->text)
    return FAIL(RYLE_UNSUPPORTED, "the constants of %s are too long to compile", path);
  if (!user_source) user_source = "";
  char source[sizeof constants->text + PATH_MAX], target[32];
  snprintf(source, sizeof source, "%s#include \"%s\"\n", constants->text, path);
  /* wgmma exists only in the "a" target. */
  snprintf(target, sizeof target, "-arch=sm_%d%s", architecture, architecture == 90 ? "a" : "");
  const char *options[] = {target, "-std=c++17"};
  cache_key key = cache_key_from(
      (const char *[]){compiler->name, options[0], options[1], source, user_source, NULL});
  size_t size = 0;
  *cubin = cache_read(key, &size);
  if (*cubin) return RYLE_OK;
  TRY(build(compiler, source, path, user_source, options, cubin, &size));
  cache_write(key, *cubin, size);
  return RYLE_OK;
}
