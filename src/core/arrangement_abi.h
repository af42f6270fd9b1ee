/* The layouts of complex samples that kernels read in place, for the host and the device. */
#ifndef RYLE_CORE_ARRANGEMENT_ABI_H
#define RYLE_CORE_ARRANGEMENT_ABI_H

/* Each is named for what lies side by side. */
enum {
  ARRANGED_BLOCKS,    /* 32 bytes of time from each input: the blocked layout */
  ARRANGED_TIMES,     /* the times of one input */
  ARRANGED_TIME_POLS, /* the times of one receiver, each with both polarisations: receiver-major */
  ARRANGED_INPUTS,    /* the inputs of one time: time-major */
  ARRANGED_RECEIVERS, /* the receivers of one time and one of two polarisations */
};

#endif
