"""What cameras do to a picture: defocus, motion, sensor noise, JPEG and wrong exposure."""

import cv2
import numpy as np


def defocus(rgb, radius_px):
    y, x = np.mgrid[-radius_px : radius_px + 1, -radius_px : radius_px + 1]
    disc = np.clip(radius_px + 0.5 - np.hypot(x, y), 0, 1)
    return cv2.filter2D(rgb, -1, disc / disc.sum())


def smear(rgb, length_px, angle_deg):
    reach = length_px // 2 + 1
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    turned = (x + 1j * y) * np.exp(-1j * np.radians(angle_deg))
    along = np.clip(length_px / 2 + 0.5 - np.abs(turned.real), 0, 1)
    line = along * np.clip(1 - np.abs(turned.imag), 0, 1)
    return cv2.filter2D(rgb, -1, line / line.sum())


def expose(rgb, stops):
    levels = np.arange(256) * 2 ** (stops / 2.2)
    return cv2.LUT(rgb, levels.clip(0, 255).round().astype(np.uint8))


def record(rgb, noise_levels=0, jpeg_quality=90):
    """Add noise, the same in all three channels (the worst case), and save as JPEG."""
    noise = np.random.default_rng(0).standard_normal((*rgb.shape[:2], 1), np.float32)
    noisy = (rgb + noise_levels * noise).clip(0, 255).round().astype(np.uint8)
    _, jpeg = cv2.imencode(".jpg", noisy[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, jpeg_quality])
    return cv2.cvtColor(cv2.imdecode(jpeg, cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)
