/* From a problem to the product that product_abi.h describes. */
#ifndef RYLE_NUDFT_PRODUCT_H
#define RYLE_NUDFT_PRODUCT_H

#include "nudft/problem.h"
#include "nudft/product_abi.h"

/* With NULL `args`, the sizes of a call with every point. */
nudft_product make_product(const nudft_problem *problem, const ryle_nudft_args *args);

#endif
