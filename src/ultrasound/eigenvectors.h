/* Eigenvectors of a Hermitian matrix, by LAPACK. It is opened at run time, since OpenBLAS starts
 * its threads when it is loaded. */
#ifndef RYLE_ULTRASOUND_EIGENVECTORS_H
#define RYLE_ULTRASOUND_EIGENVECTORS_H

#include <ryle/status.h>

/* RYLE_UNSUPPORTED if this machine has none. */
ryle_status open_lapack(void);

/* The `count` largest eigenvalues, the largest first, and their vectors. Those and the matrix,
 * which is destroyed, are complex and in Fortran's order. */
ryle_status strongest_eigenvectors(int order, double *matrix, int count, double *values,
                                   double *vectors);

#endif
