"""Where a stream is, from the settings or from what the camera announces."""

from dataclasses import dataclass, field, replace
from typing import Literal
from urllib.parse import urlsplit

from edge.frames.download import require_camera_host
from edge.frames.feed import NotOfferedError
from edge.link.mavlink import Message, mav

_CODECS = {mav.VIDEO_STREAM_ENCODING_H264: "h264", mav.VIDEO_STREAM_ENCODING_H265: "h265"}
_EVERY_ADDRESS = "0.0.0.0"


@dataclass(frozen=True)
class Stream:
    kind: Literal["rtsp", "rtp", "ts-tcp", "ts-udp"]
    host: str
    """The server or, for UDP, the address to listen on."""
    port: int
    codec: str
    path: str = field(default="", repr=False)
    login: str = field(default="", repr=False)
    sender: str | None = None
    """The only host whose UDP packets count."""
    rotation_deg: int = 0
    hfov_deg: float | None = None

    def __str__(self) -> str:
        return f"{self.kind}://{self.host}:{self.port}"


def configured_stream(url: str, codec: str, sender: str | None) -> Stream:
    parts = urlsplit(url)
    return Stream(
        "rtsp" if parts.scheme == "rtsp" else "rtp",
        parts.hostname or "",
        parts.port or 554,
        codec,
        parts.path + (f"?{parts.query}" if parts.query else ""),
        parts.netloc[: parts.netloc.rfind("@") + 1],
        sender,
    )


def colour_streams(announced: list[Message]) -> list[Message]:
    """The largest first."""
    return sorted(
        (each for each in announced if not each.flags & mav.VIDEO_STREAM_STATUS_FLAGS_THERMAL),
        key=lambda each: -each.resolution_h,
    )


def announced_stream(message: Message, host: str, codec: str) -> Stream:
    uri = message.uri.strip()
    codec = _CODECS.get(message.encoding, codec)
    try:
        if not uri.isprintable() or " " in uri:
            raise ValueError
        if message.type in (mav.VIDEO_STREAM_TYPE_RTPUDP, mav.VIDEO_STREAM_TYPE_MPEG_TS):
            port = int(uri.rpartition(":")[2])
            if not 0 < port < 65536:
                raise ValueError
            is_rtp = message.type == mav.VIDEO_STREAM_TYPE_RTPUDP
            listen_on = host if host.startswith("127.") else _EVERY_ADDRESS
            stream = Stream("rtp" if is_rtp else "ts-udp", listen_on, port, codec, sender=host)
        elif message.type == mav.VIDEO_STREAM_TYPE_RTSP and uri.startswith("rtsp://"):
            stream = configured_stream(uri, codec, None)
            require_camera_host(stream.host, host)
        elif message.type == mav.VIDEO_STREAM_TYPE_TCP_MPEG:
            parts = urlsplit("//" + uri.removeprefix("tcp://"))
            if not parts.port:
                raise ValueError
            require_camera_host(parts.hostname, host)
            stream = Stream("ts-tcp", host, parts.port, codec)
        else:
            raise ValueError
    except ValueError:
        raise NotOfferedError(
            "the camera announces a stream that is not RTSP, RTP or MPEG-TS; set camera.video_url"
        ) from None
    hfov_deg = message.hfov if 0 < message.hfov < 180 else None
    return replace(stream, rotation_deg=message.rotation, hfov_deg=hfov_deg)
