/* The sizes that the CUDA kernels of delay-and-sum and their driver agree on. */
#ifndef RYLE_DELAY_SUM_CUDA_LAUNCH_ABI_H
#define RYLE_DELAY_SUM_CUDA_LAUNCH_ABI_H

/* The threads of the first passes, and what one of their blocks takes. */
enum { ROW_THREADS = 256, ROW_PIECE = 32, PEAK_VALUES = 8192 };

/* The elements in one product on the tensor cores. */
enum { ELEMENTS_AT_ONCE = 4 };

#endif
