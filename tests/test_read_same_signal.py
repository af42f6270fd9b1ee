"""One signal, stored in each format, gives the same visibilities."""

import numpy as np
import pytest
import recordings as r

TIMES, CHANNELS = 40000, 8


def signal(is_complex):
    """Two receivers, [time][receiver], of which the second hears the source with an echo."""
    parts = np.random.default_rng(7).normal(size=(3, TIMES, 2))
    source, *noise = parts @ [1, 1j] if is_complex else parts[..., 0]
    return np.stack(
        [source + noise[0], (source + np.roll(source, 1)) / np.sqrt(2) + noise[1]], 1
    ) / np.sqrt(2)


def values(samples):
    return samples.view(float) if np.iscomplexobj(samples) else samples


def two_bit_codes(samples):
    return np.digitize(values(samples), [-0.98, 0, 0.98])


def eight_bits(samples):
    return np.rint(25 * values(samples)).clip(-127, 127).astype("i1")


def vdif(samples, bits):
    def codes(one):
        if bits == 2:
            return two_bit_codes(one)
        return np.floor(values(one) * {4: 2.95, 8: 35.5}[bits] + {4: 8.5, 8: 128}[bits])

    fields = {"bits": bits, "complex": int(np.iscomplexobj(samples))}
    frames = [
        r.vdif_frame(
            r.pack(codes(one.copy()).clip(0, 2**bits - 1).astype(int), bits),
            0,
            number,
            thread,
            **fields,
        )
        for number, part in enumerate(np.split(samples, 10))
        for thread, one in enumerate(part.T)
    ]
    return b"".join(frames)


def recordings(samples):
    """Name: content, options, the level of a sample of 1, and the quantisation error."""
    is_complex = np.iscomplexobj(samples)
    c, data = "c" * is_complex, eight_bits(samples).tobytes()
    by_receiver = np.stack([eight_bits(one.copy()) for one in samples.T]).tobytes()
    guppi = {"NANTS": 2, "OBSNCHAN": 2, "NPOL": 1, "OBSBW": 1 if is_complex else 0.5}
    result = {
        "raw": (data, ["--type", f"{c}i8", "--axes", "receiver=2"], 25, 0.003),
        "vdif-8": (vdif(samples, 8), [], 1, 0.003),
        "vdif-4": (vdif(samples, 4), [], 1, 0.02),
        "vdif-2": (vdif(samples, 2), [], 2.07, 0.08),
        "dada": (
            r.dada(data, NANT=2, ORDER=None, NPOL=1, NCHAN=1, NDIM=1 + is_complex),
            [],
            25,
            0.003,
        ),
        "guppi": (r.guppi_block(by_receiver, **guppi), [], 25, 0.003),
        "sigmf": (
            r.sigmf_archive(r.sigmf_meta(datatype=f"{c or 'r'}i8", num_channels=2), data),
            [],
            25,
            0.003,
        ),
    }
    if not is_complex:
        payloads = np.split(np.array([0, 2, 1, 3])[two_bit_codes(samples)], 2)
        frames = [r.mark5b_frame(r.pack(one, 2), 1, 0, i) for i, one in enumerate(payloads)]
        result["mark5b"] = (b"".join(frames), ["--axes", "receiver=2"], 2.07, 0.08)
    return result


@pytest.mark.parametrize("channels", [[], ["--channels", CHANNELS]], ids=["direct", "filtered"])
@pytest.mark.parametrize("is_complex", [False, True], ids=["real", "complex"])
def test_same_visibilities(read, device, is_complex, channels):
    def visibilities(content, *options):
        options = [*options, *channels, "--rate", "1MHz", "--device", device]
        read.run("correlate", read.file("x", content), *options, "-o", "v.npy", "--force")
        return np.load(read.ryle.folder / "v.npy")

    samples = signal(is_complex)
    expected = visibilities(r.npy(samples))
    power = abs(expected).max()
    assert abs(expected[0, :, 1]).max() > 0.3 * power
    for name, (content, options, level, error) in recordings(samples).items():
        found = visibilities(content, *options) / level**2
        assert abs(found - expected).max() < error * power, name
