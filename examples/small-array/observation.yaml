# Four dishes that recorded a calibrator, a target and the Moon into one file. The recording's header
# tells its rate, frequency and start.
input: night.dada
antennas: antennas.csv
site: 52.9,6.87,50
channels: 64
products:
  - command: correlate
    scans: scans.csv
    integrate: 10s
    output: night.uvh5
  # One beam that stays on the target all night, as a dynamic spectrum.
  - command: beamform
    direction: 12:30:49.4,+12:23:28
    integrate: 1s
    output: m87.fil
