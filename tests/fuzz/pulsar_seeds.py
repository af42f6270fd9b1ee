"""Adds what the pulsar commands read to the text fuzzer's seeds, in the folder that is named."""

import sys
from pathlib import Path

SEEDS = {
    "polyco": "0000+00 1-Mar-20 0.0 58909.5 10.0 0 -6\n 1.5 200 pks 60 2 700\n 0 1D-3\n",
    "predictor": """ChebyModelSet 1 segments
ChebyModel BEGIN
PSRNAME J0000+0000
SITENAME pks
TIME_RANGE 58909.48 58909.52
FREQ_RANGE 1390 1410
DISPERSION_CONSTANT -27665589.5
NCOEFF_TIME 2
NCOEFF_FREQ 4
COEFFS 185042.05 4e-05 1e-6
 0
COEFFS 2310286.3 2e-05 0
 0
ChebyModel END
""",
    "par": "PSRJ J0000+0000\nRAJ 09:00:43.9 1\nDECJ -31:44:30\nC so\nF0 641.9\nDM 1.0D1\n",
    "own-pulsars": "name,ra,dec,par,predictor,period_ms,dm\na,1,2,a.par,/b.dat,,\nb,3,4,,,33.8,*\n",
}

folder = Path(sys.argv[1]) / "text"
folder.mkdir(parents=True, exist_ok=True)
for name, text in SEEDS.items():
    (folder / name).write_text(text)
