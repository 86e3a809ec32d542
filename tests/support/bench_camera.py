"""A scripted autopilot, gimbal and camera on loopback UDP, with the faults of real ones."""

import contextlib
import io
import math
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from PIL import ExifTags, Image
from pymavlink.dialects.v20 import all as mav

from edge.frames.sources import open_source
from edge.link.connection import Link
from edge.ports import free_port
from edge.settings.station import Settings

AUTOPILOT, CAMERA = 1, 100
ACCEPTED, DENIED, UNSUPPORTED = 0, 2, 3


def wait_for(condition, timeout_s=30):
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)
    return value


def photo(number, taken_s=None):
    """A small JPEG that is different for each number."""
    exif = Image.Exif()
    if taken_s is not None:
        tags = exif.get_ifd(ExifTags.IFD.Exif)
        tags[ExifTags.Base.DateTimeOriginal] = time.strftime(
            "%Y:%m:%d %H:%M:%S", time.gmtime(taken_s)
        )
        tags[ExifTags.Base.SubsecTimeOriginal] = f"{int(taken_s % 1 * 1000):03d}"
    stream = io.BytesIO()
    Image.linear_gradient("L").convert("RGB").save(stream, "JPEG", exif=exif, comment=str(number))
    return stream.getvalue()


class FileServer:
    """Serves `files`: bytes, or a function that is given the request and may return bytes."""

    def __init__(self, host="127.0.0.1"):
        self.files, self.requests, self.connections = {}, [], 0
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def setup(self):
                outer.connections += 1
                super().setup()

            def do_GET(self):
                outer.requests.append(self.path)
                body = outer.files.get(self.path.partition("?")[0])
                with contextlib.suppress(OSError):
                    if body is None:
                        self.send_error(404)
                    elif (body := body(self) if callable(body) else body) is not None:
                        self.send_response(200)
                        self.send_header("Content-Length", str(len(body)))
                        self.end_headers()
                        self.wfile.write(body)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer((host, 0), Handler)
        self.port = self._server.server_port
        self.url = f"http://{host}:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class Aircraft:
    """Tests change its attributes, or put a function in `handlers` under a command's number."""

    def __init__(self, port, camera=True):
        self.components = {AUTOPILOT: mav.MAV_TYPE_QUADROTOR}
        if camera:
            self.components[CAMERA] = mav.MAV_TYPE_CAMERA
        self.server = FileServer()
        self.heard, self.handlers, self.announcements, self.streams = [], {}, {}, []
        self.vendor, self.optics, self.flags = b"Bench", (50.0, 10.0, 7.5, 4000, 3000), 0
        self.old_requests_only = self.resends = False
        self.tells_count = True
        self.count, self.zoom_percent, self.zoomed_hfov_deg = 0, 0.0, None
        self.gimbal_pitch_deg, self.gimbal_owner = None, None
        self.on_trigger = lambda: self.announce(self.take())
        self.on_message = lambda message: None
        self._started = time.monotonic() - 100
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.bind(("127.0.0.1", 0))
        self._socket.settimeout(0.02)
        self._station = ("127.0.0.1", port)
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self):
        self._stop.set()
        self._thread.join()
        self._socket.close()
        self.server.close()

    @property
    def boot_ms(self):
        return int((time.monotonic() - self._started) * 1000)

    def commands(self, *numbers):
        sent = [message for message in self.heard if message.get_type() == "COMMAND_LONG"]
        return [message for message in sent if message.command in numbers]

    def send(self, message, component=CAMERA, system=1):
        self._socket.sendto(message.pack(mav.MAVLink(None, system, component)), self._station)

    def take(self):
        self.server.files[f"/IMG_{self.count}.jpg"] = photo(self.count)
        self.count += 1
        return self.count - 1

    def announcement(self, number, url=None, index=None, result=1, utc=0, boot_ms=None):
        url = f"{self.server.url}/IMG_{number}.jpg" if url is None else url
        index = number if index is None else index
        place = (0, 0, 0, 0, 0, [1, 0, 0, 0])
        self.announcements[index] = mav.MAVLink_camera_image_captured_message(
            boot_ms or self.boot_ms, utc, *place, index, result, url.encode()
        )
        return self.announcements[index]

    def announce(self, number, component=CAMERA, **fields):
        self.send(self.announcement(number, **fields), component)

    def feedback(self, index, utc_s):
        message = mav.MAVLink_camera_feedback_message(int(utc_s * 1e6), 0, 0, index, *[0] * 9)
        self.send(message, AUTOPILOT)

    def offer_stream(self, uri, kind=0, flags=1, size=(0, 0), rotation=0, hfov=0, encoding=0):
        self.streams.append((kind, flags, 0, *size, 0, rotation, hfov, b"", uri.encode(), encoding))

    def _run(self):
        decoder, beat = mav.MAVLink(None), 0
        while not self._stop.is_set():
            if time.monotonic() > beat + 0.1:
                beat = time.monotonic()
                self._beat()
            with contextlib.suppress(TimeoutError):
                for message in decoder.parse_buffer(self._socket.recv(65535)) or ():
                    self.heard.append(message)
                    self.on_message(message)
                    is_command = message.get_type() == "COMMAND_LONG"
                    if is_command and message.target_component in self.components:
                        self._obey(message)

    def _beat(self):
        for component, kind in list(self.components.items()):
            autopilot = 3 if component == AUTOPILOT else 8
            self.send(mav.MAVLink_heartbeat_message(kind, autopilot, 0, 0, 4, 3), component)
        if self.gimbal_pitch_deg is not None:
            half = math.radians(self.gimbal_pitch_deg) / 2
            turn = [math.cos(half), 0, math.sin(half), 0]
            status = (0, 0, self.boot_ms, 44, turn, 0, 0, 0, 0)
            self.send(mav.MAVLink_gimbal_device_attitude_status_message(*status), AUTOPILOT)

    def _obey(self, command):
        result = self.handlers.get(command.command, self.obey)(command)
        if result is not None:
            sender = command.get_srcSystem(), command.get_srcComponent()
            ack = mav.MAVLink_command_ack_message(command.command, result, 0, 0, *sender)
            self.send(ack, command.target_component)

    def obey(self, command):
        number = command.command
        if number == 512:
            return DENIED if self.old_requests_only else self._tell(command, int(command.param1))
        if asked := {521: 259, 522: 260, 527: 262, 2504: 269}.get(number):
            return self._tell(command, asked)
        if number == (2000 if command.target_component == CAMERA else 203):
            self.on_trigger()
        elif number == 1001:
            self.gimbal_owner = (command.param1, command.param2)
        elif number == 1000 and self.gimbal_pitch_deg is not None:
            if self.gimbal_owner != (command.get_srcSystem(), command.get_srcComponent()):
                return DENIED
            self.gimbal_pitch_deg = command.param1
        elif number == 531:
            self.zoom_percent = command.param2
        elif number not in (532, 2502):
            return UNSUPPORTED
        return ACCEPTED

    def _tell(self, command, asked):
        now, replies = self.boot_ms, []
        if asked == 259:
            name = self.vendor.ljust(32, b"\0")
            fields = (now, name, name, 0, *self.optics, 0, self.flags, 0, b"")
            replies = [mav.MAVLink_camera_information_message(*fields)]
        elif asked == 260:
            replies = [mav.MAVLink_camera_settings_message(now, 0, self.zoom_percent, math.nan)]
        elif asked == 262 and self.tells_count:
            replies = [mav.MAVLink_camera_capture_status_message(now, 0, 0, 0, 0, 1e3, self.count)]
        elif asked == 263 and self.resends and command.param2 in self.announcements:
            replies = [self.announcements[command.param2]]
        elif asked == 269:
            replies = [
                mav.MAVLink_video_stream_information_message(number, len(self.streams), *stream)
                for number, stream in enumerate(self.streams, 1)
            ]
        elif asked == 271 and self.zoomed_hfov_deg:
            fields = (now, *[0] * 6, [1, 0, 0, 0], self.zoomed_hfov_deg, math.nan)
            replies = [mav.MAVLink_camera_fov_status_message(*fields)]
        for reply in replies:
            self.send(reply, command.target_component)
        return ACCEPTED if replies else DENIED


class Bench:
    """The station's link, with a scripted aircraft on it."""

    def __init__(self, resources, camera=True):
        self.resources = resources
        self.port = free_port(socket.SOCK_DGRAM)
        self.link = resources.enter_context(Link(self._settings().link))
        self.aircraft = resources.enter_context(contextlib.closing(Aircraft(self.port, camera)))
        wait_for(lambda: len(self.link.components()) == len(self.aircraft.components))

    def _settings(self, **sections):
        return Settings(link={"address": f"udpin:127.0.0.1:{self.port}"}, **sections)

    def source(self, geotag=None, **camera):
        source = open_source(self.link, self._settings(camera=camera, geotag=geotag))
        return self.resources.enter_context(contextlib.closing(source))

    def other_server(self):
        """A second host on loopback, which the station has no business with."""
        return self.resources.enter_context(contextlib.closing(FileServer("127.0.0.2")))
