"""Settings of the MAVLink connection."""

import re

from pydantic import Field, field_validator

from edge.settings.section import Section, SettingsPath

_NETWORK = re.compile(r"(udpin|udpout|tcp):((?:[\w-]{1,63}\.)*[\w-]{1,63}\.?):(\d{1,5})", re.A)
_SERIAL = re.compile(r"(/[^,]+)(?:, ?([1-9]\d{2,6}))?")


def parse_address(address: str) -> tuple[str, str, int]:
    """Split pymavlink's address form into kind, host or device, and port or baud rate."""
    if (match := _NETWORK.fullmatch(address)) and 0 < int(match[3]) < 65536:
        return match[1], match[2], int(match[3])
    if match := _SERIAL.fullmatch(address):
        return "serial", match[1], int(match[2] or 57600)
    raise ValueError("write udpin:HOST:PORT, udpout:HOST:PORT, tcp:HOST:PORT or /dev/PORT,BAUD")


class LinkSettings(Section):
    address: str = "udpin:127.0.0.1:14551"
    """udpin:HOST:PORT, udpout:HOST:PORT, tcp:HOST:PORT or /dev/PORT,BAUD."""
    system_id: int = Field(250, ge=1, le=254)
    """The station's MAVLink id. It must differ from that of the pilot's own station."""
    vehicle_id: int | None = Field(None, ge=1, le=255)
    """The aircraft's MAVLink id. By default, the first autopilot heard."""
    signing_key_file: SettingsPath | None = None
    """A file with the MAVLink 2 signing key, as 64 hex digits or as its passphrase."""

    @field_validator("address")
    @classmethod
    def _known_form(cls, address: str) -> str:
        parse_address(address)
        return address
