/* Ryle: signal processing for antenna arrays on tensor cores and CPUs. All of libryle. */
#ifndef RYLE_RYLE_H
#define RYLE_RYLE_H

#include <ryle/beamformer.h>
#include <ryle/cleaner.h>
#include <ryle/correlator.h>
#include <ryle/dedisperser.h>
#include <ryle/delay_sum.h>
#include <ryle/device.h>
#include <ryle/doppler.h>
#include <ryle/echo_model.h>
#include <ryle/filter.h>
#include <ryle/flagger.h>
#include <ryle/folder.h>
#include <ryle/gather.h>
#include <ryle/leveller.h>
#include <ryle/nudft.h>
#include <ryle/samples.h>
#include <ryle/searcher.h>
#include <ryle/status.h>
#include <ryle/steering.h>

#endif
