/* The CPU correlator's driver, which every CPU variant runs with kernels of its own. */
#ifndef RYLE_CORRELATOR_CPU_DRIVER_H
#define RYLE_CORRELATOR_CPU_DRIVER_H

#include "correlator/cpu/kernel.h"
#include "correlator/problem.h"

ryle_status cpu_correlator_create(correlator_plan *plan, const cpu_kernel *kernel);
void cpu_correlator_destroy(correlator_plan *plan);
ryle_status cpu_correlator_run(correlator_plan *plan, ryle_stream stream,
                               const ryle_correlator_args *args);

#endif
