import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drivers.ocean import obp_frames as obp
from drivers.ocean import rs232_frames as rs232
from drivers.ocean.unit import UnitIdentity, mean_counts, wavelengths_nm
from drivers.sources.source import SourceError

obp_frames = st.builds(
    obp.Frame, st.integers(0, 2**32 - 1), st.binary(max_size=80), st.integers(0, 63), st.integers(0, 255), st.booleans()
)
rs232_frames = st.builds(
    lambda seed, ms: rs232.Frame(ms, np.random.default_rng(seed).choice([0, 1234.0, 0xFFFD, 0xFFFF], rs232.PIXELS)),
    st.integers(0, 1000),
    st.integers(1, 65000),
)


def changed(sent, at, flip):
    at %= len(sent)
    return sent[:at] + bytes([sent[at] ^ flip]) + sent[at + 1 :]


def test_obp_frames_match_those_of_other_drivers(shared):
    vectors = json.loads((shared / "instruments/obp-vectors.json").read_text())
    for request in vectors["requests"]:
        flags = obp.WANTS_ACK * request["ack_requested"]
        frame = obp.Frame(int(request["type"], 16), bytes.fromhex(request["data"]), flags)
        assert obp.encode(frame).hex() == request["frame"]
    for reply in vectors["replies"]:
        frame, rest = obp.decode(bytes.fromhex(reply["frame"]))
        assert (frame.data.hex(), frame.error, rest) == (reply.get("data", ""), reply.get("error", 0), b"")


@given(obp_frames, st.binary(max_size=100), st.binary(max_size=20))
def test_an_obp_frame_is_found_behind_garbage_and_a_false_start(frame, garbage, rest):
    assert obp.decode(obp.START + garbage + obp.encode(frame) + rest) == (frame, rest)


@given(obp_frames, st.integers(0, 1000))
def test_part_of_an_obp_frame_is_no_frame(frame, length):
    sent = obp.encode(frame)
    assert obp.decode(sent[: length % len(sent)]) is None


@given(st.binary(max_size=80), st.integers(0, 1000), st.integers(1, 255))
def test_no_changed_byte_of_a_checksummed_obp_frame_gets_through(data, at, flip):
    with suppress(SourceError):
        assert obp.decode(changed(obp.encode(obp.Frame(1, data, checksummed=True)), at, flip)) is None


def test_the_older_obp_version_is_understood():
    sent = obp.encode(obp.Frame(1, b"abc"))
    assert obp.decode(sent[:2] + b"\x00\x10" + sent[4:])[0].data == b"abc"


def test_rs232_commands_and_frames_follow_the_data_sheet():
    assert rs232.Command.INTEGRATION.encode(100_000).hex() == "69000186a0"
    assert rs232.Command.BAUD.encode(rs232.BAUD_CODES[115200]).hex() == "4b0006"
    assert rs232.checksum(np.array([15, 23, 46, 98, 231, 509, 1023, 2432, 3245, 1984])) == 0x2586
    sent = rs232.encode(rs232.Frame(100, np.ones(2048)), checksummed=False)
    assert (len(sent), sent[:15].hex(), sent[-2:].hex()) == (4113, "02ffff000000010064000000000000", "fffd")


@given(rs232_frames, st.integers(0, rs232.FRAME_BYTES - 1))
def test_an_rs232_frame_is_read_by_length_with_its_checksum_on_either_side_of_the_end(frame, length):
    sent = rs232.encode(frame)
    assert rs232.decode(sent[:length]) is None
    for received in (sent, sent[:-4] + sent[-2:] + sent[-4:-2]):
        assert np.array_equal(rs232.decode(received).counts, frame.counts)


@given(rs232_frames, st.integers(rs232.HEADER.size, rs232.FRAME_BYTES - 1), st.integers(1, 255))
def test_a_changed_pixel_of_an_rs232_frame_is_noticed(frame, at, flip):
    with pytest.raises(SourceError, match="damaged"):
        rs232.decode(changed(rs232.encode(frame), at, flip))


@pytest.mark.parametrize("ending", [b"", b"\0\0junk", b"\r\n", b"\xff\xff"])
def test_a_slot_may_end_in_any_way(ending):
    assert rs232.slot_text(b"1.5e-3" + ending) == "1.5e-3"


def test_axis_and_nonlinearity_match_the_makers_library():
    axis = wavelengths_nm([190, 0.5, -(2**-16), 0], 1024)
    assert [axis[1], axis[1023]] == pytest.approx([190.49998474, 685.53123474])
    identity = UnitIdentity("S", axis, (0.875, 2**-17), 16383, 10, 100)
    assert identity.linear(np.array([1500.0, 2523])) == pytest.approx([1692.15409509, 2821.36195408])


@pytest.mark.parametrize("terms", [(), (0.0, 0.0), (np.nan,)])
def test_a_unit_without_a_nonlinearity_calibration_is_left_uncorrected(terms):
    assert UnitIdentity("S", wavelengths_nm([190, 0.5], 64), terms, 16383, 10, 100).linear(np.array([99.0])) == 99


@pytest.mark.parametrize("terms", [[], [190, -0.5], [np.nan, 1]])
def test_a_senseless_axis_is_refused(terms):
    with pytest.raises(SourceError, match="wavelength calibration"):
        UnitIdentity("S", wavelengths_nm(terms, 64), (), 16383, 10, 100)


def test_averaging_does_not_hide_a_clipped_scan():
    scans = iter([np.array([10.0, 10]), np.array([20.0, 100])])
    assert mean_counts(lambda: next(scans), 2, max_count=100).tolist() == [15, 100]
