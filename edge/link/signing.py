"""MAVLink 2 signing."""

import hashlib
import re
import time
from pathlib import Path

from edge.errors import UserError
from edge.link.mavlink import Address, Message, mav

_EPOCH_2015_S = 1_420_070_400
_TICKS_PER_S = 100_000


class Signing:
    """Makes codecs that sign and check with the key, or plain ones when there is no key."""

    def __init__(self, key_file: Path | None) -> None:
        self._key = read_key(key_file, "link.signing_key_file") if key_file else None
        self._newest_heard = 0
        # Shared by all decoders, so that a packet cannot be replayed from another port.
        self._streams: dict[tuple[int, int, int], int] = {}

    def codec(self, address: Address) -> Message:
        codec = mav.MAVLink(None, *address)
        codec.robust_parsing = True
        if self._key:
            codec.signing.secret_key = self._key
            codec.signing.sign_outgoing = True
            codec.signing.stream_timestamps = self._streams
            codec.signing.timestamp = self._newest_heard
            codec.signing.allow_unsigned_callback = _radios_cannot_sign
        return codec

    def heard(self, message: Message) -> None:
        if message.get_signed():
            stamp = int.from_bytes(message.get_msgbuf()[-12:-6], "little")
            self._newest_heard = max(self._newest_heard, stamp)

    def advance(self, encoder: Message) -> None:
        """Keep up with the aircraft's time too: it refuses a station whose clock is unset."""
        now = int((time.time() - _EPOCH_2015_S) * _TICKS_PER_S)
        encoder.signing.timestamp = max(encoder.signing.timestamp, now, self._newest_heard + 1)


def _radios_cannot_sign(_codec: Message, message_id: int) -> bool:
    return bool(message_id == mav.MAVLINK_MSG_ID_RADIO_STATUS)


def read_key(path: Path, given_by: str) -> bytes:
    try:
        secret = path.read_text("utf-8-sig").strip()
    except UnicodeError:
        raise UserError(f"The signing key {path} is not text. Save it as UTF-8.") from None
    except OSError as error:
        raise UserError(
            f"Cannot read the signing key {path}: {error.strerror}. Check {given_by}."
        ) from error
    if not secret:
        raise UserError(f"{path} is empty. Put the signing key or its passphrase in it.")
    if re.fullmatch(r"[0-9a-fA-F]{64}", secret):
        return bytes.fromhex(secret)
    return hashlib.sha256(secret.encode()).digest()  # As Mission Planner and MAVProxy do.
