"""What a command has to assume, and that decides its result, it tells."""

import pytest
from voltages import write_antennas

JOBS = [
    "correlate --channels 8 -o out.npy",
    "beamform --channels 8 --antennas antennas.csv -o out.npy",
    "convert --channels 8 -o out.npy",
    "dedisperse --dm 1 -o out.npy",
    "fold --period 1ms --dm 1 --no-png -o out.npy",
]


@pytest.mark.parametrize("job", JOBS)
def test_an_assumed_sideband_is_reported(ryle, job):
    ryle("simulate", "--receivers", 1, "--duration", "20ms", "-o", "x.vdif")
    write_antennas(ryle.folder, [[0, 0, 0]])
    words = (*job.split(), "x.vdif", "--frequency", "400MHz", "--force")
    assert "assumed to be upper" in ryle(*words).stdout
    assert ryle.json(*words)["sideband_assumed"]
    assert "sideband" not in ryle(*words, "--sideband", "upper").stdout
