/* Parts of Ryle that link a large library, and so are opened only when they are needed. */
#ifndef RYLE_NET_MODULE_H
#define RYLE_NET_MODULE_H

#include <ryle/status.h>

/* Finds `symbol` in libryle-NAME.so, beside this library. The module stays open for good. */
ryle_status module_find(const char *name, const char *library, const char *symbol, void **found);

#endif
