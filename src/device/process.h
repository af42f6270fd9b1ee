/* What a process and its forked children share of devices. */
#ifndef RYLE_DEVICE_PROCESS_H
#define RYLE_DEVICE_PROCESS_H

#include <ryle/device.h>

/* Call it once a driver has started. Its threads are not in a child that is forked later. */
void note_driver_started(ryle_device_kind kind);

/* Fails in such a child, where a call to the driver would hang or give an obscure error. */
ryle_status check_not_forked(ryle_device_kind kind);

#endif
