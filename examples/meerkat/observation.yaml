# Four digitisers like MeerKAT's: real samples of 10 bits, 4,096 to a packet, with each polarisation in
# packets of its own. The antennas' positions are made up.
input: udp://:7148
header: bytes=72,time=42:6:big,receiver=50:6:big:1-8,pol=50:6:big:0-0
type: i10
msb-first: true
axes: time=4096
receiver-ids: 0-3
rate: 1712MHz
frequency: 1284MHz
sideband: upper
epoch: 2025-03-10T23:00:00  # when the digitisers were synchronised; their time counts samples since then
buffer: 4GiB
metrics: ryle.prom

antennas: antennas.csv
site: -30.711,21.444,1035
phase-centre: 12:29:06.7,+02:03:09
channels: 1024
roll: 600s
products:
  - {command: correlate, integrate: 500ms, target: 3C273, output: 3c273.uvh5}
  - {command: beamform, integrate-spectra: 64, output: 3c273.fil}
