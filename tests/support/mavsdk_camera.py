"""MAVSDK's camera and FTP servers, behind a radio that can lose and delay packets."""

import contextlib
import heapq
import random
import select
import socket
import threading
import time

from mavsdk import ComponentType, Configuration, Mavsdk
from mavsdk.plugins.camera_server import camera_server
from mavsdk.plugins.ftp_server import FtpServer

from edge.link.mavlink import Address
from tests.support.bench_camera import photo, wait_for

ADDRESS = Address(1, 100)


class Radio:
    def __init__(self, station_port):
        self.loss, self.delay_s, self.uplink_packets = 0.0, 0.0, 0
        self._station = ("127.0.0.1", station_port)
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 20)
        self._socket.bind(("127.0.0.1", 0))
        self.port = self._socket.getsockname()[1]
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self):
        self._stop.set()
        self._thread.join()
        self._socket.close()

    def _run(self):
        chance, camera, queue = random.Random(1), None, []
        while not self._stop.is_set():
            if select.select([self._socket], [], [], 0.005)[0]:
                data, sender = self._socket.recvfrom(65535)
                uplink = sender == self._station
                camera = camera if uplink else sender
                self.uplink_packets += uplink
                if camera and chance.random() >= self.loss:
                    to = camera if uplink else self._station
                    heapq.heappush(queue, (time.monotonic() + self.delay_s, data, to))
            while queue and queue[0][0] <= time.monotonic():
                self._socket.sendto(*heapq.heappop(queue)[1:])


class MavsdkCamera:
    def __init__(self, bench, folder):
        self.folder, self.shots, self.url = folder, 0, "mftp://{name}"
        self.radio = bench.resources.enter_context(contextlib.closing(Radio(bench.port)))
        configuration = Configuration.create_with_component_type(ComponentType.CAMERA)
        sdk = bench.resources.enter_context(Mavsdk(configuration))
        component = sdk.server_component()
        self._ftp = FtpServer(component)
        self._ftp.set_root_dir(str(folder))
        self._server = camera_server.CameraServer(component)
        self._server.set_information(
            camera_server.Information("Peer", "One", "1.0.0", 50, 10, 7.5, 4000, 3000, 0, 0, "")
        )
        self._server.subscribe_take_photo(self._take)
        sdk.add_any_connection(f"udpout://127.0.0.1:{self.radio.port}")
        wait_for(lambda: ADDRESS in bench.link.components())

    def offer_stream(self, url):
        self._server.set_video_streaming(camera_server.VideoStreaming(True, url))

    def _take(self, *_):
        index, self.shots = self.shots, self.shots + 1
        name = f"IMG_{index}.jpg"
        (self.folder / name).write_bytes(photo(index))
        info = camera_server.CaptureInfo(
            time_utc_us=int(time.time() * 1000),  # Milliseconds, as SIYI's camera manager sends.
            is_success=True,
            index=index,
            file_url=self.url.format(name=name),
        )
        self._server.respond_take_photo(camera_server.CameraFeedback.OK, info)
