"""Opens a stream with FFmpeg, and decodes it in software or on the Jetson's decoder."""

import contextlib
import io
import shutil
import subprocess
import threading
from collections import deque
from collections.abc import Generator, Iterator
from itertools import dropwhile

import av
from av.container import InputContainer

from edge.frames.video.relay import relay
from edge.frames.video.streams import Stream

JETSON_DECODER = "nvv4l2decoder disable-dpb=true ! nvvidconv"

_TIMEOUT_S = 3.0
_MAX_PICTURES_IN_PIPE = 1024
_GSTREAMER_CODECS = {"h264": "h264", "hevc": "h265"}
_LOW_DELAY = {"analyzeduration": "100000", "fpsprobesize": "0", "max_delay": "100000"}
_UDP_BUFFER = {"buffer_size": str(4 << 20)}


@contextlib.contextmanager
def connect(stream: Stream, stop: threading.Event) -> Iterator[InputContainer]:
    """The format and protocols are forced, so that no stream can refer to a file or a host."""
    with contextlib.ExitStack() as resources:
        source: str | io.BytesIO
        if stream.kind == "rtsp":
            port = resources.enter_context(relay(stream.host, stream.port, _TIMEOUT_S, stop))
            source, form = f"rtsp://{stream.login}127.0.0.1:{port}{stream.path}", "rtsp"
            options = {"protocol_whitelist": "tcp", "rtsp_transport": "tcp"}
            options["allowed_media_types"] = "video"
        elif stream.kind == "rtp":
            source, form = io.BytesIO(_session_description(stream).encode()), "sdp"
            options = {"protocol_whitelist": "rtp,udp", "localaddr": stream.host, **_UDP_BUFFER}
        elif stream.kind == "ts-udp":
            source, form = f"udp://{stream.host}:{stream.port}?sources={stream.sender}", "mpegts"
            options = {"protocol_whitelist": "udp", "localaddr": stream.host, **_UDP_BUFFER}
        else:
            source, form = f"tcp://{stream.host}:{stream.port}", "mpegts"
            options = {"protocol_whitelist": "tcp"}
        container = av.open(
            source, "r", form, container_options=_LOW_DELAY | options, timeout=_TIMEOUT_S
        )
        with container:
            if not container.streams.video:
                raise ConnectionError("the stream has no video")
            yield container


def _session_description(stream: Stream) -> str:
    lines = ["v=0", f"c=IN IP4 {stream.host}", f"m=video {stream.port} RTP/AVP 96"]
    lines.append(f"a=rtpmap:96 {stream.codec.upper()}/90000")
    if stream.sender:
        lines.append(f"a=source-filter: incl IN IP4 * {stream.sender}")
    return "\r\n".join(lines) + "\r\n"


def has_jetson_decoder() -> bool:
    inspect = shutil.which("gst-inspect-1.0")
    return bool(
        inspect
        and subprocess.run([inspect, "--exists", "nvv4l2decoder"], check=False).returncode == 0
    )


def decode_in_software(container: InputContainer) -> Generator[av.VideoFrame, None, None]:
    """A lost packet smears every picture up to the next key frame, so those are left out."""
    video = container.streams.video[0]
    video.thread_type = "SLICE"  # Frame threads would each hold a picture back.
    sound = False
    for packet in container.demux(video):
        try:
            frames = packet.decode()
        except av.InvalidDataError:
            frames, sound = [], False
        for frame in frames:
            assert isinstance(frame, av.VideoFrame)
            sound = (sound or frame.key_frame) and not (frame.is_corrupt or packet.is_corrupt)
            if sound:
                yield frame


def decode_with_gstreamer(
    container: InputContainer, decoder: str
) -> Generator[av.VideoFrame, None, None]:
    """FFmpeg keeps the network, and hands the packets to a GStreamer process."""
    video = container.streams.video[0]
    codec = _GSTREAMER_CODECS.get(video.codec_context.name)
    if codec is None:
        yield from decode_in_software(container)
        return
    pipeline = (
        f"fdsrc blocksize=1048576 ! {codec}parse ! "
        f"{decoder} ! video/x-raw,format=I420 ! y4menc ! fdsink sync=false"
    )
    process = subprocess.Popen(
        ["gst-launch-1.0", "-q", *pipeline.split()],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        bufsize=0,
    )

    # The pipe loses the timestamps, so they go round it.
    stamps: deque[int | None] = deque(maxlen=_MAX_PICTURES_IN_PIPE)

    def feed() -> None:
        assert process.stdin
        with contextlib.suppress(OSError, av.FFmpegError), process.stdin as pipe:
            pipe.write(video.codec_context.extradata or b"")
            for packet in dropwhile(lambda each: not each.is_keyframe, container.demux(video)):
                stamps.append(packet.pts)
                pipe.write(bytes(packet))

    feeder = threading.Thread(target=feed, name="video-feed", daemon=True)
    with process:
        assert process.stdout
        feeder.start()
        try:
            with av.open(process.stdout, "r", "yuv4mpegpipe") as pictures:
                for frame in pictures.decode(video=0):
                    frame.pts = stamps.popleft() if stamps else None
                    frame.time_base = video.time_base
                    yield frame
        finally:
            process.kill()
            feeder.join()
