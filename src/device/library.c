#include "device/library.h"

#include <dlfcn.h>
#include <string.h>

void *library_open(const char *const *files) {
  void *library = NULL;
  for (; *files && !library; files++) library = dlopen(*files, RTLD_NOW | RTLD_LOCAL);
  return library;
}

const char *library_bind(void *library, const library_symbol *symbols, int count) {
  for (int i = 0; i < count; i++) {
    void *address = dlsym(library, symbols[i].name);
    if (!address) return symbols[i].name;
    memcpy(symbols[i].slot, &address, sizeof address);
  }
  return NULL;
}
