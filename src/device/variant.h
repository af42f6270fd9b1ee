/* The choice among a block's implementations. */
#ifndef RYLE_DEVICE_VARIANT_H
#define RYLE_DEVICE_VARIANT_H

#include "device/device.h"

/* Each block's variant struct starts with this. The two functions may be NULL, and return NULL or
 * a phrase that completes "it needs ...". */
typedef struct {
  const char *name;
  ryle_device_kind kind;
  bool only_by_name;
  const char *(*lacks)(const ryle_device *device);
  const char *(*declines)(const ryle_device *device, const void *problem);
} variant_traits;

/* In order of preference. */
typedef struct {
  const char *block;
  const variant_traits *const *variants;
  int count;
} variant_table;

/* The variant called `name`, or with NULL the first that the device and the problem allow. */
ryle_status choose_variant(const variant_table *table, const ryle_device *device,
                           const void *problem, const char *name, const variant_traits **chosen);

/* The body of a block's public ryle_..._variant function. */
bool describe_variant(const variant_table *table, const ryle_device *device, int index,
                      ryle_variant_info *info);

#endif
