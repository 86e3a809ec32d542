"""Small photos with the tags that drones write."""

import io

import numpy as np
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

DJI = "http://www.dji.com/drone-dji/1.0/"
NADIR = {
    "AbsoluteAltitude": "+322.00",
    "RelativeAltitude": "+22.00",
    "GimbalRollDegree": "+0.00",
    "GimbalPitchDegree": "-90.00",
    "GimbalYawDegree": "+0.00",
    "GpsLatitude": "42.0",
    "GpsLongitude": "-93.6",
}


def tagged_photo(xmp=NADIR, gps=None, spot=True, size=(300, 200), **exif_tags):
    """Green, with a red spot 75 px right of the middle. The lens sees 90 degrees across."""
    pixels = np.full((size[1], size[0], 3), (40, 140, 40), np.uint8)
    if spot:
        pixels[90:110, 215:235] = (220, 30, 30)
    exif = Image.Exif()
    tags = {"FocalLengthIn35mmFilm": 18, "DateTimeOriginal": "2026:07:14 09:30:00", **exif_tags}
    exif.get_ifd(IFD.Exif).update({Base[k]: v for k, v in tags.items() if v is not None})
    if gps:
        exif.get_ifd(IFD.GPSInfo).update({GPS[name]: value for name, value in gps.items()})
    attributes = " ".join(f'm:{name}="{value}"' for name, value in xmp.items())
    packet = (
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        f'<rdf:Description xmlns:m="{DJI}" {attributes}/></rdf:RDF>'
    ).encode()
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", exif=exif, subsampling=0, quality=95)
    # Older Pillow cannot write XMP.
    segment = b"http://ns.adobe.com/xap/1.0/\0" + packet
    jpeg = file.getvalue()
    return jpeg[:2] + b"\xff\xe1" + (len(segment) + 2).to_bytes(2, "big") + segment + jpeg[2:]
