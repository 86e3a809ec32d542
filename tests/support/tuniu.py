"""Our projection beside orthority's, on four Phantom 4 RTK photos and their reconstruction."""

import copy
import math
import warnings

import numpy as np
import pyproj
import rasterio
import shapely
from orthority.factory import FrameCameras
from scipy.ndimage import map_coordinates
from scipy.spatial.transform import Rotation

from edge.frames.card.ground import Ground
from edge.frames.card.shot import read_shot
from edge.frames.card.tags import read_tags
from edge.geo.projection import View
from edge.geo.terrain import Dem, Surface
from edge.records import CameraPose, Field, Lens, Position
from edge.settings.geotag import GeotagSettings

UTM = pyproj.Proj("EPSG:32651")
LEVEL_M = 86.6


class Tuniu:
    """Each method gives distances in metres from orthority's points, over all four photos."""

    def __init__(self, shared_data):
        folder = shared_data / "photos" / "dji_p4rtk_tuniu"
        model = folder / "reconstruction.json"
        cameras = FrameCameras(model, model, io_kwargs={"crs": "EPSG:32651"})
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # That OpenSfM gives no sensor size.
            # It hands out one camera object, moved to each photo in turn.
            self.cameras = {
                photo: copy.deepcopy(cameras.get(photo)) for photo in folder.glob("100_*.tif")
            }
        self.dsm = folder / "dsm.tif"
        centre = shapely.Point(120.9515, 24.6800)
        self.field = Field("tuniu", "maize", centre.buffer(0.0008), 0.0, dem=self.dsm)
        self.visible = {camera: self._visible_cells(camera) for camera in self.cameras.values()}

    def same_pose_on_level(self):
        pixels = np.stack(np.meshgrid(np.linspace(0, 1367, 9), np.linspace(0, 911, 7)))
        pixels = pixels.reshape(2, -1)
        return np.concatenate(
            [
                _compare(
                    View(*_as_ours(camera), Surface(LEVEL_M)),
                    pixels,
                    _exact_ground(camera, pixels),
                )[0]
                for camera in self.cameras.values()
            ]
        )

    def same_pose_on_dsm(self):
        surface = Surface(LEVEL_M, dem=Dem.read(self.dsm, self.field))
        return np.concatenate(
            [
                _compare(View(*_as_ours(camera), surface), *self.visible[camera])[0]
                for camera in self.cameras.values()
            ]
        )

    def from_tags(self, with_dsm):
        """Also the stated error radii."""
        ground = Ground(self.field if with_dsm else None)
        results = []
        for photo, camera in self.cameras.items():
            shot = read_shot(read_tags(photo), GeotagSettings())
            view = View(shot.lens, shot.pose, ground.under(shot))
            results.append(_compare(view, *self.visible[camera]))
        return np.concatenate(results, axis=1)

    def _visible_cells(self, camera):
        """Pixels and centres of DSM cells that are in the photo, with a clear line of sight."""
        with rasterio.open(self.dsm) as raster:
            heights, transform = raster.read(1, masked=True).filled(np.nan), raster.transform
        rows, columns = np.mgrid[5 : heights.shape[0] : 14, 5 : heights.shape[1] : 14].reshape(
            2, -1
        )
        points = np.array([*transform * (columns + 0.5, rows + 0.5), heights[rows, columns]])
        points = points[:, np.isfinite(points[2])]
        pixels = camera.world_to_pixel(points)
        keep = ((pixels > 0) & (pixels < [[1367], [911]])).all(axis=0)
        towards = np.reshape(camera.pos, (3, 1)) - points
        towards /= np.linalg.norm(towards, axis=0)
        # The lens polynomial folds points from far outside the view back into it.
        keep &= towards.T @ camera._R[:, 2] < -math.cos(math.radians(50))
        pixels, points, towards = pixels[:, keep], points[:, keep], towards[:, keep]
        keep = np.ones(keep.sum(), bool)
        # Where a ray grazes a treetop, a centimetre decides between it and the ground far behind.
        for along_m in (-0.4, -0.2, *np.arange(0.1, 90, 0.1)):
            x, y, z = points + along_m * towards
            column, row = ~transform * (x, y)
            below = map_coordinates(heights, [row - 0.5, column - 0.5], order=1, mode="nearest")
            keep &= (z - below) / min(along_m, 1.0) > 0.4
        return pixels[:, keep], points[:, keep]


def _exact_ground(camera, pixels):
    """orthority undistorts in a few steps, so refine until its projection returns the pixel."""
    points = camera.pixel_to_world_z(pixels, LEVEL_M)
    for _ in range(10):
        here = camera.world_to_pixel(points)
        slopes = [camera.world_to_pixel(points + 0.01 * np.eye(3)[:, [i]]) - here for i in (0, 1)]
        jacobian = np.transpose(slopes, (2, 1, 0)) / 0.01
        points[:2] += np.linalg.solve(jacobian, (pixels - here).T[..., None])[..., 0].T
    return points


def _as_ours(camera):
    (fx, _, cx), (_, fy, cy), _ = camera._K
    lens = Lens(*camera.im_size, fx, fy, cx, cy, tuple(camera._dist_param[:5]))
    east, north, altitude = camera.pos
    lon, lat = UTM(east, north, inverse=True)
    grid_to_true = Rotation.from_euler(
        "z", UTM.get_factors(lon, lat).meridian_convergence, degrees=True
    )
    # From OpenCV's right-down-ahead and the map's east-north-up.
    axes = np.array([[0, 1, 0], [1, 0, 0], [0, 0, -1]]) @ camera._R[:, [2, 0, 1]]
    turn = np.roll((grid_to_true * Rotation.from_matrix(axes)).as_quat(), 1)
    return lens, CameraPose(Position(lat, lon, altitude), tuple(turn), 0.1, 0.1, 0.1)


def _compare(view, pixels, points):
    places = [view.place(x, y) for x, y in pixels.T]
    errors = [math.dist(UTM(p.lon, p.lat), xy) for p, xy in zip(places, points[:2].T, strict=True)]
    return np.array([errors, [place.error_m for place in places]])
