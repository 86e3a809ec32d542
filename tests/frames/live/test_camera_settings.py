import pytest
from pydantic import ValidationError

from edge.settings.camera import CameraSettings


@pytest.mark.parametrize(
    ("values", "remedy"),
    [
        ({"source": "folder"}, "needs `folder`"),
        ({"folder": "a", "video_url": "rtsp://camera/main"}, "choose one"),
        ({"video_url": "/dev/video0"}, "write rtsp://"),
        ({"video_url": "rtp://0.0.0.0"}, "write rtsp://"),
        ({"zoom_factor": 2}, "zoom_percent"),
    ],
)
def test_a_mistake_names_its_remedy(values, remedy):
    with pytest.raises(ValidationError, match=remedy):
        CameraSettings(**values)


def test_the_streams_password_is_not_shown():
    assert "secret" not in repr(CameraSettings(video_url="rtsp://me:secret@camera/main"))
