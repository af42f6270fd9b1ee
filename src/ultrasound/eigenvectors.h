/* Eigenvectors of a Hermitian matrix, by LAPACK. It is opened at run time, since OpenBLAS starts
 * its threads when it is loaded. */
#ifndef RYLE_ULTRASOUND_EIGENVECTORS_H
#define RYLE_ULTRASOUND_EIGENVECTORS_H

#include <ryle/status.h>

/* RYLE_UNSUPPORTED if this machine has none. */
ryle_status open_lapack(void);

/* Both arrays are complex and in Fortran's order: `matrix`, which is destroyed, and the `count`
 * vectors with the largest eigenvalues, the largest first. */
ryle_status strongest_eigenvectors(int order, double *matrix, int count, double *vectors);

#endif
