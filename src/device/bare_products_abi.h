/* The argument of the kernel that times a GPU's arithmetic, for the host and the device. */
#ifndef RYLE_DEVICE_BARE_PRODUCTS_ABI_H
#define RYLE_DEVICE_BARE_PRODUCTS_ABI_H

/* In each round, every thread adds one instruction's products to each of its sums. */
enum { BARE_THREADS = 256, BARE_SUMS = 64, BARE_ROUNDS = 16384 };

/* Neither matters, but the compiler cannot know that, and so keeps the products. */
typedef struct {
  float *total; /* NULL */
  float factor;
} bare_arguments;

#endif
