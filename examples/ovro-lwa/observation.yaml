# Two boards like OVRO-LWA's, of 32 antennas each. A packet has one spectrum of 96 channels, in 4 bits,
# and its time counts spectra since 1970. This job takes channels 2000 to 2191. Start one for each part
# of the band: all give the same times. The antennas' positions are made up.
input: udp://:10000
header: bytes=32,time=0:8:big,receiver=28:4:big:6-31,channel=24:4:big
type: ci4
msb-first: true
axes: time=1,channel=96,receiver=32,pol=2
receiver-ids: 0-1
channel-ids: 2000,2096
rate: 23925.78125Hz
channel-width: 23925.78125Hz
frequency: 50136474.609375Hz  # 2095.5 channels
sideband: upper
epoch: 1970-01-01
buffer: 1GiB
metrics: ryle.prom

antennas: antennas.csv
site: 37.240,-118.282,1183
roll: 600s
products:
  - {command: correlate, integrate-spectra: 240000, average: 4, output: zenith.uvh5}
  - {command: beamform, integrate-spectra: 24, output: zenith.fil}
