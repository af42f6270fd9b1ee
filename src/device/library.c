#include "device/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *library_open(const char *const *files) {
  void *library = NULL;
  for (; *files && !library; files++) library = dlopen(*files, RTLD_NOW | RTLD_LOCAL);
  return library;
}

void *library_open_toolkit(const char *file) {
  const char *home = getenv("CUDA_HOME");
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/lib64/%s", home && *home ? home : "/usr/local/cuda", file);
  return library_open((const char *[]){path, NULL});
}

void *library_open_cuda(const char *file) {
  void *library = library_open((const char *[]){file, NULL});
  return library ? library : library_open_toolkit(file);
}

const char *library_bind(void *library, const library_symbol *symbols, int count) {
  for (int i = 0; i < count; i++) {
    void *address = dlsym(library, symbols[i].name);
    if (!address) return symbols[i].name;
    memcpy(symbols[i].slot, &address, sizeof address);
  }
  return NULL;
}
