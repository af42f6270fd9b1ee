"""Programs that were written for an earlier release of the Python package go on working."""

import warnings

import pytest
from conftest import judge, python_package
from promised_python import breaks, interface, promises

ryle = python_package()
judge("matplotlib")


def test_nothing_promised_has_gone_or_changed():
    promised, today = promises(), interface(ryle)
    assert promised["name correlate"] == "function like Correlator"
    assert breaks(promised, today) == []
    if added := sorted(today.keys() - promised.keys()):
        warnings.warn(f"`make abi` would promise these too: {', '.join(added)}", stacklevel=1)


@pytest.mark.parametrize(
    ("edited", "named"),
    [
        (lambda self, x, *, add=False, more=1: 0, None),
        (lambda self, x, *, add=False, more: 0, "(more)"),
        (lambda self, x, *, add=True: 0, "(add)"),
        (lambda self, x: 0, "(add)"),
        (lambda self, more, x, *, add=False: 0, "(x)"),
    ],
)
def test_an_edit_of_a_signature_is_judged(monkeypatch, edited, named):
    monkeypatch.setattr(ryle.Correlator, "run", lambda self, x, *, add=False: 0)
    before = interface(ryle)
    monkeypatch.setattr(ryle.Correlator, "run", edited)
    found = "\n".join(breaks(before, interface(ryle)))
    assert named in found if named else not found
