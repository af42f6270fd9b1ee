/* What libryle calls in libryle-spin. */
#ifndef RYLE_DEVICE_OPENMP_SHORT_SPIN_H
#define RYLE_DEVICE_OPENMP_SHORT_SPIN_H

/* Puts the environment back as it was, for the program and its children. */
__attribute__((visibility("default"))) void ryle_openmp_started(void);

#endif
