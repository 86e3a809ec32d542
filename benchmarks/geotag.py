"""Measures geotagging error. From the checkout: python -m benchmarks.geotag ../shared/data"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from tests.support.simulated_mission import mission_errors
from tests.support.survey_flight import Flight
from tests.support.tuniu import Tuniu

FLIGHTS = {
    "autopilot's trigger report": Flight("autopilot"),
    "camera's announcement": Flight("announcement"),
    "announcement, camera has no clock": Flight("announcement", camera_clock=False),
    "video frame, TIMESYNC": Flight("video"),
    "video frame, arrival times only": Flight("video", timesync=False),
}


def report(name, errors_m, radii_m=None):
    held = "" if radii_m is None else f"  inside radius {np.mean(errors_m <= radii_m):.1%}"
    median_m, p95_m, max_m = np.percentile(errors_m, [50, 95, 100])
    print(
        f"{name:48} n={len(errors_m):<5} median {median_m:.3f}  95% {p95_m:.3f}  "
        f"max {max_m:.3f} m{held}"
    )


def over_seeds(flight, sensor_noise):
    runs = [replace(flight, seed=seed).errors(sensor_noise) for seed in range(3)]
    return np.concatenate(runs, axis=1)


def main():
    tuniu = Tuniu(Path(sys.argv[1]))
    report("orthority, same pose, level surface", tuniu.same_pose_on_level())
    report("orthority, same pose, DSM", tuniu.same_pose_on_dsm())
    report("tags alone, DSM", *tuniu.from_tags(with_dsm=True))
    report("tags alone, level with take-off", *tuniu.from_tags(with_dsm=False))
    for autopilot, mount in (("ardupilot", "servo"), ("px4", "gimbal"), ("px4", "fixed")):
        for timing, (errors_m, _) in mission_errors(autopilot, mount).items():
            report(f"simulator, {autopilot}, {mount}, {timing}", errors_m)
    noisy = [mission_errors("px4", "gimbal", 1.5, shots=4, seed=seed) for seed in range(30)]
    for timing in noisy[0]:
        found = np.concatenate([mission[timing] for mission in noisy], axis=1)
        report(f"simulator, 1.5 m GPS error, {timing}", *found)
    for name, flight in FLIGHTS.items():
        for mount in ("gimbal", "fixed"):
            report(f"{name}, {mount}", over_seeds(replace(flight, mount=mount), False)[0])
        report("  with sensor noise, gimbal", *over_seeds(flight, True))


if __name__ == "__main__":
    main()
