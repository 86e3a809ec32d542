"""GStreamer's RTSP server on loopback, for the system's Python. Each picture shows its own time.

Usage: rtsp_server.py PORT LATENCY_S. It serves /h264 and /h265.
"""

import sys
import time

WIDTH, HEIGHT, BITS, RATE = 320, 96, 20, 20


def picture(clock_s):
    """I420, with hundredths of a second as black and white bars."""
    ticks = int(clock_s * 100)
    row = b"".join(
        (b"\xeb" if ticks >> bit & 1 else b"\x10") * (WIDTH // BITS) for bit in range(BITS)
    )
    return row * HEIGHT + b"\x80" * (WIDTH * HEIGHT // 2)


def shown_s(pixels, near_s):
    """The time on the monotonic clock that a picture shows, to within 0.01 s before."""
    bars = pixels[HEIGHT // 2, WIDTH // BITS // 2 :: WIDTH // BITS, 1]
    ticks = sum(1 << bit for bit, value in enumerate(bars) if value > 128)
    return (ticks + round((near_s * 100 - ticks) / 2**BITS) * 2**BITS) / 100


def serve(port, latency_s):
    import gi

    gi.require_version("Gst", "1.0")
    gi.require_version("GstRtspServer", "1.0")
    from gi.repository import GLib, Gst, GstRtspServer

    def start(_, media):
        source = media.get_element().get_by_name("camera")

        def push():
            buffer = Gst.Buffer.new_wrapped(picture(time.monotonic() - latency_s))
            source.emit("push-buffer", buffer)
            return not stopped

        stopped = []
        media.connect("unprepared", stopped.append)
        GLib.timeout_add(1000 // RATE, push)

    Gst.init(None)
    server = GstRtspServer.RTSPServer(address="127.0.0.1", service=port)
    encoders = {
        "h264": "openh264enc gop-size=10",
        "h265": "x265enc tune=zerolatency speed-preset=ultrafast key-int-max=10 "
        "option-string=pools=none:log-level=none",
    }
    for codec, encoder in encoders.items():
        factory = GstRtspServer.RTSPMediaFactory()
        factory.set_launch(
            "( appsrc name=camera is-live=true do-timestamp=true format=time caps=video/x-raw,"
            f"format=I420,width={WIDTH},height={HEIGHT},framerate={RATE}/1 ! {encoder} ! "
            f"{codec}parse ! rtp{codec}pay name=pay0 config-interval=-1 )"
        )
        factory.connect("media-configure", start)
        server.get_mount_points().add_factory(f"/{codec}", factory)
    server.attach(None)
    print("ready", flush=True)
    GLib.MainLoop().run()


if __name__ == "__main__":
    serve(sys.argv[1], float(sys.argv[2]))
