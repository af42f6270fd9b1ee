/* What tensor cores multiply, for the host and the device. */
#ifndef RYLE_KERNELS_OPERANDS_ABI_H
#define RYLE_KERNELS_OPERANDS_ABI_H

/* A product of bits counts the places in which both operands have a 1. */
enum { OPERANDS_HALF, OPERANDS_BFLOAT, OPERANDS_INT8, OPERANDS_BITS };

#endif
