/* One measurer at a time on a device, across all processes of the machine. */
#ifndef TFK_EXEC_LOCK_H
#define TFK_EXEC_LOCK_H

#include "problem/device.h"

/* Waits for the device. Closing the descriptor, or dying, releases it; -1 if the system has no such
 * locks. Only processes with an equal $TUNEFORK_LOCK_SCOPE wait for each other. */
int tfk_device_lock(const tfk_device *device);

#endif
