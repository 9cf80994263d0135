"""Writing sound files in the formats that users have, with libsndfile itself."""

import ctypes
import ctypes.util

import numpy as np

FORMATS = {"wav": 0x010002, "float.wav": 0x010006, "aiff": 0x020003, "flac": 0x170003, "ogg": 0x200060}
_WRITE = 0x20


class _Info(ctypes.Structure):
    _fields_ = [("frames", ctypes.c_int64)] + [
        (name, ctypes.c_int) for name in ("rate", "channels", "format", "sections", "seekable")
    ]


def write_sound(path, frames, rate):
    """frames is one channel, or frames by channels. What follows the name's first dot chooses the format."""
    library = ctypes.CDLL(ctypes.util.find_library("sndfile"))
    library.sf_open.restype = ctypes.c_void_p
    frames = np.ascontiguousarray(frames, np.float32)
    info = _Info(0, rate, frames.shape[1] if frames.ndim > 1 else 1, FORMATS[str(path).split(".", 1)[1]])
    file = ctypes.c_void_p(library.sf_open(str(path).encode(), _WRITE, ctypes.byref(info)))
    assert file
    written = library.sf_writef_float(file, frames.ctypes.data_as(ctypes.c_void_p), ctypes.c_int64(len(frames)))
    assert (library.sf_close(file), written) == (0, len(frames))
