/* Parts of Ryle that link a large library, and so are opened only when they are needed. */
#ifndef RYLE_CORE_MODULE_H
#define RYLE_CORE_MODULE_H

#include "core/error.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Finds `symbol` in libryle-NAME.so, beside the caller's library. The module is never closed. */
static inline ryle_status module_find_in_scope(const char *name, const char *library,
                                               const char *symbol, int scope, void **found) {
  static const char anchor = 0;
  Dl_info self;
  const char *slash = dladdr(&anchor, &self) ? strrchr(self.dli_fname, '/') : NULL;
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%.*slibryle-%s.so", slash ? (int)(slash - self.dli_fname + 1) : 0,
           slash ? self.dli_fname : "", name);
  if (access(path, F_OK))
    return FAIL(RYLE_UNSUPPORTED, "this needs %s, and Ryle was built without it: there is no %s",
                library, path);
  void *module = dlopen(path, RTLD_NOW | scope);
  *found = module ? dlsym(module, symbol) : NULL;
  return *found ? RYLE_OK : FAIL(RYLE_UNSUPPORTED, "cannot load %s: %s", library, dlerror());
}

/* MPI and DPDK load plug-ins of their own, which must see their symbols. */
static inline ryle_status module_find(const char *name, const char *library, const char *symbol,
                                      void **found) {
  return module_find_in_scope(name, library, symbol, RTLD_GLOBAL, found);
}

#endif
